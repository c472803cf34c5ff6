package yarnsim.mapreduce;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.mapreduce.Job;

/**
 * One job of a recording's {@code plan.json}.
 *
 * @param submitAt seconds after the first submission; if null, once the earlier jobs have ended
 * @param killAfter seconds after its submission, or its fault, at which the client kills the job
 * @param maps with {@code reduces}, the script of a {@link ScriptedJob}
 * @param files with {@code mebibytesEach}, the input of a {@link WordCountJob}
 */
record Plan(
    String name,
    String user,
    Integer submitAt,
    Integer killAfter,
    Fault fault,
    String maps,
    String reduces,
    int files,
    int mebibytesEach,
    Map<String, String> settings) {

  static List<Plan> read(Path file) throws IOException {
    return new ObjectMapper().readValue(file.toFile(), new TypeReference<>() {});
  }

  boolean losesNode() {
    return fault != null && fault.takesNode();
  }

  Job job(Configuration cluster) throws IOException {
    var job = Job.getInstance(cluster, name);
    settings.forEach(job.getConfiguration()::set);
    if (maps != null) {
      ScriptedJob.configure(job, maps, reduces);
    } else {
      WordCountJob.configure(job, files, mebibytesEach);
    }
    return job;
  }
}
