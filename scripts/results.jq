# SPDX-License-Identifier: GPL-2.0-only
# Test results. Each is {cell, suite, name, seconds, failure}, where a pass has no failure.

# A test that did not run has proved nothing, so it fails.
def from_googletest($cell):
    .testsuites[].testsuite[] | {
        $cell, suite: .classname, name, seconds: (.time | rtrimstr("s") | tonumber),
        failure: (if .failures then [.failures[].failure] | join("\n")
                  elif .result != "COMPLETED" then "skipped" else null end)
    };

def passed: map(select(.failure == null)) | length;
def failed: length - passed;
def pad($width): tostring | " " * ($width - length) + .;
def row: (.[0] | . + " " * (20 - length)) + (.[1:] | map(pad(9)) | add);

def summary:
    (.[] | select(.failure) | "FAILED \(.cell) \(.suite).\(.name)\n\(.failure[:4000])\n"),
    (["cell", "passed", "failed", "seconds"] | row),
    (group_by(.cell)[] | [.[0].cell, passed, failed, (map(.seconds) | add | round)] | row),
    "\(passed) passed, \(failed) failed";

# XML has no way to write most control characters.
def xml: gsub("[\\x00-\\x08\\x0b-\\x1f]"; "?") | @html;

def junit:
    "<?xml version=\"1.0\" encoding=\"UTF-8\"?>",
    "<testsuites tests=\"\(length)\" failures=\"\(failed)\">",
    (group_by(.cell)[] |
        "<testsuite name=\"\(.[0].cell | xml)\" tests=\"\(length)\" failures=\"\(failed)\">",
        (.[] | "<testcase classname=\"\(.suite | xml)\" name=\"\(.name | xml)\" time=\"\(.seconds)\">"
            + (if .failure then "<failure>\(.failure | xml)</failure>" else "" end) + "</testcase>"),
        "</testsuite>"),
    "</testsuites>";
