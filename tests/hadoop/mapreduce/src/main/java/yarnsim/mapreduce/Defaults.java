package yarnsim.mapreduce;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.TreeSet;
import org.apache.hadoop.conf.Configuration;

/** Lists the numbers, switches and single words in Hadoop's default files, for {@code ${key}}. */
public final class Defaults {
  private Defaults() {}

  public static void main(String[] args) throws IOException {
    var conf = new Configuration(false);
    for (var part : List.of("core", "hdfs", "mapred", "yarn")) {
      conf.addResource(part + "-default.xml");
    }
    var lines = new TreeSet<String>();
    for (var setting : conf) {
      if (setting.getValue().matches("-?[\\d.]+[a-z]*|\\w+")) {
        lines.add(setting.getKey() + "=" + setting.getValue());
      }
    }
    Files.write(Path.of(args[0]), lines);
  }
}
