# Compares job times: awk -F, -v name=NAME -f agreement.awk jobruntime.csv jobs.csv. Jobs are paired by submission.

function abs(x) { return x < 0 ? -x : x }

FNR == 1 {
    for (field = 1; field <= NF; field++) column[$field] = field
    next
}

function value(header) { return $column[header] }

FILENAME == ARGV[1] {
    theirs[value("real_start_time")] = value("simulate_end_time") - value("simulate_start_time")
    expected++
    next
}

value("state") == "SUCCEEDED" && value("submit_ms") in theirs {
    x = theirs[value("submit_ms")] / 1000
    y = (value("finish_ms") - value("submit_ms")) / 1000
    jobs++; sx += x; sy += y; sxx += x * x; syy += y * y; sxy += x * y
    error = 100 * abs(y - x) / x
    errors += error
    if (error > worst) worst = error
}

END {
    if (jobs != expected || jobs != FNR - 1) { print "jobs were lost" > "/dev/stderr"; exit 1 }
    correlation = (jobs * sxy - sx * sy) / sqrt((jobs * sxx - sx * sx) * (jobs * syy - sy * sy))
    printf "%-10s %5d %12.1f %8.1f %14.1f %9.1f %13.3f\n", name, jobs, sx / jobs, sy / jobs, errors / jobs, worst, correlation
}
