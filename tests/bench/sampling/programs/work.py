# SPDX-License-Identifier: GPL-2.0-only
# Ordinary work for a stock interpreter: JSON, regular expressions and zlib.
import json
import re
import zlib

rows = [{"id": i, "name": f"row {i}", "tags": ["a", "b", str(i % 7)]} for i in range(2000)]
for _ in range(12):
    text = json.dumps(rows)
    assert len(re.findall(r'"row (\d+)"', text)) == len(rows)
    assert json.loads(zlib.decompress(zlib.compress(text.encode()))) == rows
