package org.apache.hadoop.mapreduce.jobhistory;

import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapreduce.jobhistory.EventWriter.WriteMode;

/**
 * Hadoop's side of the history benchmark. It is in Hadoop's package to reach {@link EventWriter}.
 *
 * <p>{@code copy RECORDINGS FOLDER COUNT binary|json|configured} fills a folder with the recorded
 * histories, each under many job ids. Configured ones are binary, with a full configuration each.
 * {@code parse FOLDER} reads them as Hadoop's history server does.
 */
public final class HistoryBenchmark {
  private static final Pattern JOB_ID = Pattern.compile("job_\\d{13}_\\d+");

  private HistoryBenchmark() {}

  public static void main(String[] args) throws IOException {
    if (args[0].equals("copy")) {
      var folder = Files.createDirectories(Path.of(args[2]));
      copy(Path.of(args[1]), folder, Integer.parseInt(args[3]), args[4]);
    } else {
      parse(Path.of(args[1]));
    }
  }

  private static void copy(Path recordings, Path folder, int count, String kind)
      throws IOException {
    var originals = new ArrayList<String>();
    for (var file : find(recordings, ".jhist.gz")) {
      originals.add(encode(file, kind.equals("json") ? WriteMode.JSON : WriteMode.BINARY));
    }
    var conf = folder.resolve("defaults.xml");
    try (var out = Files.newOutputStream(conf)) {
      new JobConf(new HdfsConfiguration()).writeXml(out);
    }
    for (int i = 0; i < count; i++) {
      // A cluster timestamp of the same length leaves the binary encoding valid.
      var timestamp = "_" + (1_000_000_000_000L + i) + "_";
      var text = originals.get(i % originals.size()).replaceAll("_\\d{13}_", timestamp);
      var id = JOB_ID.matcher(text).results().findFirst().orElseThrow().group();
      Files.writeString(folder.resolve(id + ".jhist"), text, StandardCharsets.ISO_8859_1);
      if (kind.equals("configured")) {
        Files.createLink(folder.resolve(id + "_conf.xml"), conf);
      }
    }
    Files.delete(conf);
  }

  /** The history as Hadoop writes it in this mode, a character to a byte. */
  private static String encode(Path file, WriteMode mode) throws IOException {
    var bytes = new ByteArrayOutputStream();
    var writer = new EventWriter(new FSDataOutputStream(bytes, null), mode);
    var in = new DataInputStream(new GZIPInputStream(Files.newInputStream(file)));
    try (var reader = new EventReader(in)) {
      for (var event = reader.getNextEvent(); event != null; event = reader.getNextEvent()) {
        writer.write(event);
      }
    }
    writer.close();
    return bytes.toString(StandardCharsets.ISO_8859_1);
  }

  private static void parse(Path folder) throws IOException {
    var local = FileSystem.getLocal(new Configuration()).getRaw();
    long tasks = 0;
    long settings = 0;
    for (var file : find(folder, ".jhist")) {
      var parser = new JobHistoryParser(local, file.toString());
      tasks += parser.parse().getAllTasks().size();
      if (parser.getParseException() != null) {
        throw parser.getParseException();
      }
    }
    for (var file : find(folder, "_conf.xml")) {
      var conf = new Configuration(false);
      conf.addResource(file.toUri().toURL());
      settings += conf.size();
    }
    System.out.println(tasks + " tasks, " + settings + " settings");
  }

  private static List<Path> find(Path folder, String suffix) throws IOException {
    try (var files = Files.walk(folder)) {
      return files.filter(file -> file.toString().endsWith(suffix)).sorted().toList();
    }
  }
}
