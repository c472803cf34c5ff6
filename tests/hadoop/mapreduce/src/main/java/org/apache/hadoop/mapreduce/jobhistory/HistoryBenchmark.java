package org.apache.hadoop.mapreduce.jobhistory;

import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.GZIPInputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.mapreduce.jobhistory.EventWriter.WriteMode;

/**
 * Hadoop's side of the history benchmark. It is in Hadoop's package to reach {@link EventWriter}.
 *
 * <p>{@code copy RECORDINGS FOLDER BINARY|JSON COUNT} fills a folder with the recorded histories,
 * each under many job ids. {@code parse FOLDER} reads them with Hadoop's parser.
 */
public final class HistoryBenchmark {
  private HistoryBenchmark() {}

  public static void main(String[] args) throws IOException {
    if (args[0].equals("copy")) {
      var originals = new ArrayList<String>();
      for (var file : find(Path.of(args[1]), ".jhist.gz")) {
        originals.add(encode(file, WriteMode.valueOf(args[3])));
      }
      copy(originals, Files.createDirectories(Path.of(args[2])), Integer.parseInt(args[4]));
    } else {
      parse(Path.of(args[1]));
    }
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

  private static void copy(List<String> originals, Path folder, int count) throws IOException {
    for (int i = 0; i < count; i++) {
      // A cluster timestamp of the same length leaves the binary encoding valid.
      var timestamp = "_" + (1_000_000_000_000L + i) + "_";
      var text = originals.get(i % originals.size()).replaceAll("_\\d{13}_", timestamp);
      Files.writeString(folder.resolve(i + ".jhist"), text, StandardCharsets.ISO_8859_1);
    }
  }

  private static void parse(Path folder) throws IOException {
    var local = FileSystem.getLocal(new Configuration()).getRaw();
    long tasks = 0;
    var files = find(folder, ".jhist");
    for (var file : files) {
      var parser = new JobHistoryParser(local, file.toString());
      tasks += parser.parse().getAllTasks().size();
      if (parser.getParseException() != null) {
        throw parser.getParseException();
      }
    }
    System.out.println(files.size() + " jobs, " + tasks + " tasks");
  }

  private static List<Path> find(Path folder, String suffix) throws IOException {
    try (var files = Files.walk(folder)) {
      return files.filter(file -> file.toString().endsWith(suffix)).sorted().toList();
    }
  }
}
