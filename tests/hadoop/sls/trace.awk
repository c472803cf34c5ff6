# Writes an SLS trace: 100 nodes, and 40 MapReduce jobs 2 s apart, of which every other is a small one in `adhoc`.

# Every awk has its own rand(), and the trace must be the same everywhere.
function between(low, high) {
    seed = seed * 48271 % 2147483647
    return low + seed % (high - low + 1)
}

function task(type, fields) {
    return sprintf("  {\"container.type\": \"%s\", \"container.duration.ms\": \"%d\"%s}", type, between(5000, 25000), fields)
}

BEGIN {
    seed = 1; nodes = 100; racks = 4
    printf "{\"num.nodes\": %d, \"num.racks\": %d}\n", nodes, racks
    for (job = 0; job < 40; job++) {
        queue = job % 2 ? "adhoc" : "batch"
        maps = job % 2 ? between(10, 80) : between(60, 200)
        printf "{\"job.start.ms\": \"%d\", \"job.queue.name\": \"%s\", \"job.user\": \"%s\", \"job.tasks\": [\n", job * 2000, queue, queue
        for (map = 0; map < maps; map++) {
            node = between(0, nodes - 1)
            print task("map", sprintf(", \"container.host\": \"/rack%d/node%d\"", node % racks, node)) ","
        }
        for (reduces = int(maps / 10); reduces > 0; reduces--)
            print task("reduce") (reduces > 1 ? "," : "]}")
    }
}
