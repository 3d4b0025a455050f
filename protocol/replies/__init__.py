"""Reading a vote out of free text. Start at ``reader``.

A reply may repeat text that was written to fool its reader. So each pattern in this
package is bounded or consumes what it scans, and reading takes linear time.
"""
