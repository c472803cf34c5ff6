package yarnsim;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.commons.io.FileUtils;
import org.apache.commons.lang3.exception.ExceptionUtils;

/** Plays one script after another in the same JVM. */
public final class Player {
  public static void playAll() throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var output = new PrintWriter(System.out, false, StandardCharsets.UTF_8);
    ClassLoader hadoop = Player.class.getClassLoader();
    Site.readDefaults();
    for (Script script = Script.read(input); script != null; script = Script.read(input)) {
      Path folder = Files.createTempDirectory("yarnsim-conf");
      for (var file : script.files.entrySet()) {
        Files.writeString(folder.resolve(file.getKey()), file.getValue());
      }
      // Hadoop finds its files by having their folder on the class path.
      try (var classPath = new URLClassLoader(new URL[] {folder.toUri().toURL()}, hadoop)) {
        Thread.currentThread().setContextClassLoader(classPath);
        play(script, folder, classPath, output);
      } finally {
        FileUtils.deleteDirectory(folder.toFile());
      }
      output.println("end");
      output.flush();
    }
  }

  private static void play(Script script, Path folder, ClassLoader classPath, PrintWriter output) throws Exception {
    Actors actors = new Actors(script.seed);
    Cluster cluster;
    try {
      cluster = new Cluster(script, Site.read(classPath, script.overrides), folder, actors);
    } catch (RuntimeException refusal) {
      output.println("invalid " + cause(refusal));
      return;
    }
    try (cluster) {
      for (int index = 0; index < script.lines.size(); index++) {
        for (String step : actors.steps(script.lines.get(index))) {
          if (cluster.avoids(step)) {
            continue;
          }
          try {
            output.println(step + " => " + String.join("; ", cluster.play(step)));
          } catch (RuntimeException crash) {
            // A real ResourceManager would exit here.
            output.println("crash " + (script.lines.size() - index) + " " + step + ": " + cause(crash));
            return;
          }
        }
      }
    }
  }

  private static String cause(Throwable problem) {
    Throwable root = ExceptionUtils.getRootCause(problem);
    StackTraceElement[] trace = root.getStackTrace();
    return (root + (trace.length > 0 ? " at " + trace[0] : "")).replaceAll("\\s+", " ");
  }
}
