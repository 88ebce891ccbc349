# SPDX-License-Identifier: GPL-2.0-only
# Work for stock python3, for argv[1] seconds of CPU time: JSON, regular expressions and zlib.
import json, re, sys, time, zlib

rows = [{"id": n, "name": f"row {n}", "tags": [[n] * 3] * 3} for n in range(500)]
while time.process_time() < float(sys.argv[1]):
    text = json.dumps(json.loads(json.dumps(rows)))
    re.sub(r"\d+", lambda match: match[0][::-1], text)
    zlib.compress(text.encode())
