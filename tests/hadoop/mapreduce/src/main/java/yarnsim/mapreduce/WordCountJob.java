package yarnsim.mapreduce;

import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.nio.charset.StandardCharsets;
import java.util.Random;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.map.TokenCounterMapper;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;

/** A word count, over seeded text. */
final class WordCountJob {
  private static final int VOCABULARY = 200_000;

  private WordCountJob() {}

  static void configure(Job job, int files, int mebibytesEach) throws IOException {
    var input = new Path("/input", job.getJobName());
    var random = new Random(1);
    for (int file = 0; file < files; file++) {
      var fs = FileSystem.get(job.getConfiguration());
      writeText(fs, new Path(input, "part-" + file), (long) mebibytesEach << 20, random);
    }
    job.setMapperClass(TokenCounterMapper.class);
    job.setReducerClass(IntSumReducer.class);
    job.setOutputKeyClass(Text.class);
    job.setOutputValueClass(IntWritable.class);
    FileInputFormat.addInputPath(job, input);
    FileOutputFormat.setOutputPath(job, new Path("/output", job.getJobName()));
  }

  private static void writeText(FileSystem fs, Path path, long bytes, Random random)
      throws IOException {
    try (var out =
        new BufferedWriter(new OutputStreamWriter(fs.create(path), StandardCharsets.UTF_8))) {
      for (long written = 0, words = 1; written < bytes; words++) {
        // Log-uniform ranks follow Zipf's law, as words do.
        int rank = (int) Math.pow(VOCABULARY, random.nextDouble());
        var word = "word" + Integer.toString(rank, 26) + (words % 12 == 0 ? "\n" : " ");
        out.write(word);
        written += word.length();
      }
    }
  }
}
