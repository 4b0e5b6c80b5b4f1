# SPDX-License-Identifier: GPL-2.0
# Turn lines of "ROUND SHAPE QUEUE RESULT..." into one object for each shape and queue. The round
# "timed" has the waits. A ratio is to the best peer in the same round, and Go is not a peer.

def spread: if length > 0 then sort | {median: .[length / 2 | floor], min: .[0], max: .[-1]}
	    else null end;
def rates: map(select(.round != "timed" and .rate));
def ratios($others): [rates[] | . as $run |
	($others | rates | map(select(.round == $run.round).rate) | max) // empty | $run.rate / .];
def in_order(key): group_by(key) | sort_by(.[0].line)[];

[inputs | split(" ")] | to_entries |
map({line: .key} + (.value | {round: .[0], shape: .[1], queue: .[2]} +
    if .[3] == "-" then {declined: .[4:] | join(" ")}
    else .[3:] | map(tonumber) | {rate: .[0], p99: .[1], worst: .[2]} end)) |
[in_order(.shape) |
 map(select(.queue | test("^go") | not)) as $peers | map(select(.queue == "socket")) as $socket |
 in_order(.queue) | (.[0].queue | test("^gosync")) as $ours |
 {shape: .[0].shape, queue: .[0].queue, declined: .[0].declined,
  messages_per_s: (rates | map(.rate) | spread),
  to_best_peer: (if $ours then ratios($peers) | spread else null end),
  to_socket: (if $ours then ratios($socket) | spread else null end),
  p99_ns: (map(.p99) | max), worst_ns: (map(.worst) | max)}]
