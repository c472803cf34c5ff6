package yarnsim.mapreduce;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.PrintStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.GZIPOutputStream;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/**
 * Records a ResourceManager's answers to a file of paths: before any application, and again after
 * the events that {@code scenario.toml} beside that file describes to yarnsim.
 */
public final class RestAnswers {
  private static final String WEB = "127.0.0.1:8088";
  private static final ObjectMapper JSON = new ObjectMapper();

  private RestAnswers() {}

  public static void main(String[] args) {
    try {
      RunJobs.requireOnlyLoopback();
      var paths = Files.readAllLines(Path.of(args[0]));
      paths.removeIf(line -> !line.startsWith("/"));
      var file = new GZIPOutputStream(Files.newOutputStream(Path.of(args[1])));
      try (var out = new PrintStream(file, false, StandardCharsets.UTF_8)) {
        run(paths, out);
      }
      System.exit(0);
    } catch (Exception error) {
      error.printStackTrace();
      // The ResourceManager's threads would keep the JVM alive.
      System.exit(1);
    }
  }

  private static void run(List<String> paths, PrintStream out) throws Exception {
    var conf = new YarnConfiguration();
    conf.set(YarnConfiguration.RM_HOSTNAME, "127.0.0.1");
    conf.set(YarnConfiguration.RM_WEBAPP_ADDRESS, WEB);
    conf.set(YarnConfiguration.FS_NODE_LABELS_STORE_ROOT_DIR, Path.of("labels").toUri().toString());
    // Only with a store does it serve /scheduler-conf.
    conf.set(YarnConfiguration.SCHEDULER_CONFIGURATION_STORE_CLASS, "memory");
    conf.setLong(YarnConfiguration.RM_WORK_PRESERVING_RECOVERY_SCHEDULING_WAIT_MS, 0);
    var cluster = new ScriptedCluster();
    cluster.init(conf);
    cluster.start();
    cluster.addNode("node-1");
    var leaving = cluster.addNode("node-2");
    if (YarnConfiguration.areNodeLabelsEnabled(conf)) {
      cluster.label(cluster.addNode("node-3"), "gpu");
    }
    cluster.settle();
    record("idle", paths, out);

    cluster.decommission(leaving);
    runApplications(cluster);
    record("busy", paths, out);
  }

  private static void runApplications(ScriptedCluster cluster) throws Exception {
    var finished = cluster.submit("finished", "ann", "root.default", "MAPREDUCE");
    cluster.register(finished);
    cluster.unregister(finished);
    cluster.exitMaster(finished, 0);

    var failed = cluster.submit("failed", "bob", "root.eng.batch", "YARN");
    for (int attempt = 1; attempt <= 2; attempt++) {
      cluster.register(failed);
      cluster.exitMaster(failed, 137);
    }

    var running = cluster.submit("running", "ann", "root.eng.batch", "YARN");
    cluster.register(running);
    cluster.exitMaster(running, 137);
    cluster.register(running);
    cluster.ask(running, 5);

    cluster.submit("waiting", "bob", "root.eng.batch", "YARN");
    cluster.kill(cluster.submit("killed", "cyd", "root.eng.created", "YARN"));
    cluster.submit("in-a-parent", "cyd", "root.eng", "YARN");
  }

  private static void record(String stage, List<String> paths, PrintStream out) throws Exception {
    var client = HttpClient.newHttpClient();
    var stamp = "_" + ScriptedCluster.getClusterTimeStamp() + "_";
    for (var path : paths) {
      var uri = URI.create("http://" + WEB + path.replace("_STAMP_", stamp));
      var request = HttpRequest.newBuilder(uri).header("Accept", "application/json").build();
      var answer = client.send(request, BodyHandlers.ofString());
      var line = JSON.createObjectNode().put("stage", stage).put("path", path);
      line.put("status", answer.statusCode());
      // An error that is not JSON is a page of Jetty's or a sentence.
      if (answer.body().startsWith("{")) {
        line.set("body", JSON.readTree(answer.body().replace(stamp, "_STAMP_")));
        shorten(line);
      }
      out.println(line);
    }
  }

  /** Of a filtered list only the members matter, and Hadoop's defaults name this machine's paths. */
  private static void shorten(ObjectNode line) {
    if (line.get("path").asText().contains("?")) {
      line.at("/body/apps/app").forEach(app -> ((ObjectNode) app).retain("id", "timeouts"));
      line.at("/body/nodes/node").forEach(node -> ((ObjectNode) node).retain("id"));
    }
    for (var settings = line.at("/body/properties").iterator(); settings.hasNext(); ) {
      if (!settings.next().get("resource").asText().equals("yarn-site.xml")) {
        settings.remove();
      }
    }
  }
}
