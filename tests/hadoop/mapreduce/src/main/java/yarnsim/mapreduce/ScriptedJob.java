package yarnsim.mapreduce;

import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.NullWritable;
import org.apache.hadoop.io.Writable;
import org.apache.hadoop.mapreduce.InputFormat;
import org.apache.hadoop.mapreduce.InputSplit;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.JobContext;
import org.apache.hadoop.mapreduce.Mapper;
import org.apache.hadoop.mapreduce.RecordReader;
import org.apache.hadoop.mapreduce.Reducer;
import org.apache.hadoop.mapreduce.TaskAttemptContext;
import org.apache.hadoop.mapreduce.lib.output.NullOutputFormat;

/**
 * A job whose attempts sleep, fail or hang as a script says.
 *
 * <p>A script lists tasks between commas, and each task's attempts between slashes; the last
 * attempt repeats. An attempt is its seconds of sleep, then `!` to fail or `?` to stay silent
 * throughout. So {@code 5,2!/4} is two tasks, of which the second fails once.
 */
final class ScriptedJob {
  private static final String MAPS = "script.maps";
  private static final String REDUCES = "script.reduces";
  private static final int STEPS = 50;

  private ScriptedJob() {}

  static void configure(Job job, String maps, String reduces) {
    job.getConfiguration().set(MAPS, maps);
    job.getConfiguration().set(REDUCES, reduces);
    job.setNumReduceTasks(reduces.isEmpty() ? 0 : reduces.split(",").length);
    job.setInputFormatClass(Steps.class);
    job.setMapperClass(SleepingMapper.class);
    job.setReducerClass(SleepingReducer.class);
    job.setMapOutputKeyClass(IntWritable.class);
    job.setMapOutputValueClass(NullWritable.class);
    job.setOutputFormatClass(NullOutputFormat.class);
  }

  private record Attempt(long millis, boolean fails, boolean silent) {
    static Attempt of(TaskAttemptContext context, String key) {
      var id = context.getTaskAttemptID();
      var attempts = context.getConfiguration().getStrings(key)[id.getTaskID().getId()].split("/");
      var text = attempts[Math.min(id.getId(), attempts.length - 1)];
      long seconds = Long.parseLong(text.replaceAll("[!?]", ""));
      return new Attempt(seconds * 1000, text.endsWith("!"), text.endsWith("?"));
    }

    void play(TaskAttemptContext context, Step step) throws IOException, InterruptedException {
      if (silent) {
        Thread.sleep(millis);
        return;
      }
      for (int i = 0; i < STEPS; i++) {
        Thread.sleep(millis / STEPS);
        step.take();
        context.progress();
      }
      if (fails) {
        throw new IOException("scripted failure");
      }
    }
  }

  private interface Step {
    void take() throws IOException, InterruptedException;
  }

  public static final class SleepingMapper
      extends Mapper<NullWritable, NullWritable, IntWritable, NullWritable> {
    @Override
    public void run(Context context) throws IOException, InterruptedException {
      Attempt.of(context, MAPS).play(context, context::nextKeyValue);
      for (int reduce = 0; reduce < context.getNumReduceTasks(); reduce++) {
        context.write(new IntWritable(reduce), NullWritable.get());
      }
    }
  }

  public static final class SleepingReducer
      extends Reducer<IntWritable, NullWritable, NullWritable, NullWritable> {
    @Override
    public void run(Context context) throws IOException, InterruptedException {
      Attempt.of(context, REDUCES).play(context, () -> {});
    }
  }

  /** Input without data, whose progress is the share of steps taken. */
  public static final class Steps extends InputFormat<NullWritable, NullWritable> {
    @Override
    public List<InputSplit> getSplits(JobContext context) {
      Configuration conf = context.getConfiguration();
      return Stream.of(conf.getStrings(MAPS)).<InputSplit>map(task -> new EmptySplit()).toList();
    }

    @Override
    public RecordReader<NullWritable, NullWritable> createRecordReader(
        InputSplit split, TaskAttemptContext context) {
      return new RecordReader<>() {
        private int taken;

        @Override
        public void initialize(InputSplit split, TaskAttemptContext context) {}

        @Override
        public boolean nextKeyValue() {
          return ++taken < STEPS;
        }

        @Override
        public NullWritable getCurrentKey() {
          return NullWritable.get();
        }

        @Override
        public NullWritable getCurrentValue() {
          return NullWritable.get();
        }

        @Override
        public float getProgress() {
          return (float) taken / STEPS;
        }

        @Override
        public void close() {}
      };
    }
  }

  public static final class EmptySplit extends InputSplit implements Writable {
    @Override
    public long getLength() {
      return 0;
    }

    @Override
    public String[] getLocations() {
      return new String[0];
    }

    @Override
    public void write(DataOutput out) {}

    @Override
    public void readFields(DataInput in) {}
  }
}
