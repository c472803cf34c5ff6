package yarnsim.sls;

import com.fasterxml.jackson.databind.MappingIterator;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.util.Map;
import org.apache.commons.lang3.reflect.FieldUtils;
import org.apache.commons.lang3.reflect.MethodUtils;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.exceptions.YarnException;
import org.apache.hadoop.yarn.sls.AMDefinitionFactory;
import org.apache.hadoop.yarn.sls.AMRunner;
import org.apache.hadoop.yarn.sls.SLSRunner;
import org.apache.hadoop.yarn.sls.scheduler.TaskRunner;

/**
 * Runs SLS on an SLS trace: RunSls TRACE OUTPUT.
 *
 * <p>SLS 3.4.3 parses a job as a map of strings, and so skips every job for its list of tasks. This replaces that one
 * loop, and hands each job to SLS's own code.
 */
public final class RunSls extends AMRunner {
    private final SLSRunner sls;
    private final File trace;

    private RunSls(SLSRunner sls, File trace) throws ReflectiveOperationException {
        super((TaskRunner) FieldUtils.readStaticField(SLSRunner.class, "runner", true), sls);
        this.sls = sls;
        this.trace = trace;
        init(sls.getConf());
    }

    public static void main(String[] args) throws Exception {
        SLSRunner sls = new SLSRunner(new YarnConfiguration());
        FieldUtils.writeField(sls, "amRunner", new RunSls(sls, new File(args[0])), true);
        FieldUtils.writeStaticField(SLSRunner.class, "exitAtTheFinish", true, true);
        sls.run(new String[] {"-tracetype", "SLS", "-tracelocation", args[0], "-output", args[1]});
    }

    @Override
    public void startAM() throws YarnException, IOException {
        try (MappingIterator<Map<String, String>> objects = new ObjectMapper().readerFor(Map.class).readValues(trace)) {
            for (Map<String, String> object : objects.readAll()) {
                if (object.containsKey("job.tasks")) {
                    MethodUtils.invokeMethod(this, true, "startAMs", AMDefinitionFactory.createFromSlsTrace(object, sls));
                }
            }
        } catch (ReflectiveOperationException e) {
            throw new YarnException(e);
        }
        // With nothing left to read, SLS only counts the jobs.
        setInputTraces(new String[0]);
        super.startAM();
    }
}
