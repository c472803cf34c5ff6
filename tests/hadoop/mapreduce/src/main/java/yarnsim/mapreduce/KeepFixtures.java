package yarnsim.mapreduce;

import com.fasterxml.jackson.core.util.DefaultIndenter;
import com.fasterxml.jackson.core.util.DefaultPrettyPrinter;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.zip.GZIPOutputStream;
import org.apache.commons.io.FileUtils;

/**
 * Reduces what {@link RunJobs} left to a recording's {@code done} folder and {@code am.jsonl}, or
 * to its {@code timelines.json} if the jobs met faults.
 */
public final class KeepFixtures {
  /** Settings that bear on a simulation. The rest hold ports and paths. */
  private static final Pattern KEPT_SETTING =
      Pattern.compile(
          "<property><name>(script\\..*|dfs\\.(blocksize|replication)"
              + "|yarn\\.app\\.mapreduce\\.am\\.resource\\..*"
              + "|yarn\\.scheduler\\.m..imum-allocation-mb"
              + "|yarn\\.nodemanager\\.resource\\.(memory-mb|cpu-vcores)"
              + "|mapreduce\\.(map|reduce)\\."
              + "(memory\\.mb|cpu\\.vcores|speculative|maxattempts|failures\\.maxpercent)"
              + "|mapreduce\\.task\\.(timeout|io\\.sort\\.mb)"
              + "|mapreduce\\.job\\.(name|queuename|maps|reduces|combine\\.class"
              + "|ubertask\\..*|reduce\\.slowstart\\..*))</name>.*");

  /** The mini cluster sets this default in code, so it would pass for the job's own choice. */
  private static final String MINI_CLUSTER_SETTING = "ubertask.enable</name><value>false<";

  private static final Pattern REDUCES_REQUESTED =
      Pattern.compile("After Scheduling: .* ScheduledReds:[1-9].* CompletedMaps:(\\d+)");

  /**
   * What the AM knew and the history does not say.
   *
   * @param mapsAtFirstReduceRequest null if the AM never asked for a reducer's container
   * @param counters the block that the client prints, line by line
   */
  private record Observed(
      String id, String uberMessage, Integer mapsAtFirstReduceRequest, List<String> counters) {}

  private KeepFixtures() {}

  public static void main(String[] args) throws IOException {
    var work = Path.of(args[0]);
    var recording = Path.of(args[1]);
    var endings = find(work, 1, ".*\\.ending");
    if (endings.isEmpty()) {
      keepHistories(work, recording);
    } else {
      keepTimelines(work, endings, recording);
    }
  }

  private static void keepTimelines(Path work, List<Path> endings, Path recording)
      throws IOException {
    var json = new ObjectMapper();
    var timelines = new ArrayList<Timeline>();
    for (var file : endings) {
      var id = file.getFileName().toString().replace(".ending", "");
      var ending = json.readValue(file.toFile(), Timeline.Ending.class);
      timelines.add(Timeline.read(ending, masterLogs(work, id)));
    }
    var indented = new DefaultPrettyPrinter().withArrayIndenter(new DefaultIndenter());
    Files.writeString(
        recording.resolve("timelines.json"),
        json.writer(indented).writeValueAsString(timelines) + "\n");
  }

  private static void keepHistories(Path work, Path recording) throws IOException {
    var done = recording.resolve("done");
    FileUtils.deleteDirectory(done.toFile());
    Files.createDirectories(done);
    var observed = new ArrayList<String>();
    for (var history : find(work, 1, ".*\\.jhist")) {
      var name = history.getFileName().toString();
      var id = name.substring(0, name.indexOf('-'));
      try (var out = new GZIPOutputStream(Files.newOutputStream(done.resolve(name + ".gz")))) {
        Files.copy(history, out);
      }
      keepSettings(work.resolve(id + "_conf.xml"), done.resolve(id + "_conf.xml"));
      observed.add(new ObjectMapper().writeValueAsString(observe(work, id)));
    }
    Files.write(recording.resolve("am.jsonl"), observed);
  }

  private static void keepSettings(Path from, Path to) throws IOException {
    var lines = new ArrayList<>(List.of("<?xml version=\"1.0\"?>", "<configuration>"));
    Files.readAllLines(from).stream()
        .filter(KEPT_SETTING.asMatchPredicate())
        .filter(line -> !line.contains(MINI_CLUSTER_SETTING))
        .sorted()
        .forEach(lines::add);
    lines.add("</configuration>");
    Files.write(to, lines);
  }

  private static Observed observe(Path work, String id) throws IOException {
    var log = Files.readString(masterLogs(work, id).get(0));
    var uber = Pattern.compile("(Not u|U)berizing .*").matcher(log).results().findFirst();
    var request = REDUCES_REQUESTED.matcher(log);
    return new Observed(
        id,
        uber.orElseThrow().group(),
        request.find() ? Integer.valueOf(request.group(1)) : null,
        Files.readAllLines(work.resolve(id + ".counters")));
  }

  private static List<Path> masterLogs(Path work, String id) throws IOException {
    var pattern = ".*/" + id.replace("job", "container") + "_\\d+_000001/syslog";
    return find(work, Integer.MAX_VALUE, pattern);
  }

  private static List<Path> find(Path folder, int depth, String pattern) throws IOException {
    try (var files = Files.walk(folder, depth)) {
      return files.filter(file -> file.toString().matches(pattern)).sorted().toList();
    }
  }
}
