package yarnsim.mapreduce;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.regex.Pattern;

/**
 * How a job that met a fault went. Times are milliseconds after the fault.
 *
 * @param finish when the ResourceManager counted the application as finished
 * @param transitions each as a time, {@code job} or an attempt, and the state that it entered
 */
record Timeline(String name, String state, int masters, long finish, List<String> transitions) {
  /** What the ResourceManager knew at the end, with times of the wall clock. */
  record Ending(String name, String state, int masters, long fault, long finish) {}

  private record Transition(long time, String subject, String state) {}

  private static final DateTimeFormatter LOG_TIME =
      DateTimeFormatter.ofPattern("yyyy-MM-dd HH:mm:ss,SSS").withZone(ZoneId.systemDefault());

  private static final Pattern TRANSITION =
      Pattern.compile(
          "(?m)^(\\S+ \\S+) .*: (?:job_[\\d_]+ ?Job|attempt_\\d+_\\d+_(\\w+)(?: TaskAttempt)?)"
              + " [Tt]ransitioned from (?:state )?\\w+ to (\\w+)");

  static Timeline read(Ending ending, List<Path> masterLogs) throws IOException {
    var transitions = new ArrayList<Transition>();
    for (var log : masterLogs) {
      for (var line = TRANSITION.matcher(Files.readString(log)); line.find(); ) {
        long time = Instant.from(LOG_TIME.parse(line.group(1))).toEpochMilli() - ending.fault();
        var subject = line.group(2) == null ? "job" : line.group(2);
        transitions.add(new Transition(time, subject, line.group(3)));
      }
    }
    transitions.sort(Comparator.comparingLong(Transition::time));
    return new Timeline(
        ending.name(),
        ending.state(),
        ending.masters(),
        ending.finish() - ending.fault(),
        transitions.stream().map(it -> it.time() + " " + it.subject() + " " + it.state()).toList());
  }
}
