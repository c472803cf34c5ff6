package yarnsim;

import java.io.BufferedReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.yarn.api.records.NodeLabel;

/** A script as read: its configuration, its machines, and the lines to play. docs/conformance.md has the language. */
final class Script {
  record Node(String rack, String size, String label) {}

  final Map<String, StringBuilder> files = new LinkedHashMap<>();
  final Map<String, String> overrides = new LinkedHashMap<>();
  final Map<String, Node> nodes = new HashMap<>();
  final List<NodeLabel> labels = new ArrayList<>();
  final List<String> lines = new ArrayList<>();
  long seed;
  boolean watchHeadroom;

  /** Reads up to a line that says `end`. Returns null if the input ends first. */
  static Script read(BufferedReader input) throws IOException {
    Script script = new Script();
    StringBuilder file = null;
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      String[] words = line.split(" ", 5);
      switch (words[0]) {
        case "end" -> {
          return script;
        }
        case "file" -> script.files.put(words[1], file = new StringBuilder());
        case "|" -> file.append(line.substring(2)).append('\n');
        case "set" -> script.overrides.put(words[1], words[2]);
        case "label" -> script.labels.add(NodeLabel.newInstance(words[1], words[2].equals("exclusive")));
        case "node" -> script.nodes.put(words[1], new Node(words[2], words[3], Words.optional(words[4])));
        case "seed" -> script.seed = Long.parseUnsignedLong(words[1]);
        case "watch-headroom" -> script.watchHeadroom = true;
        case "feature" -> {}
        default -> script.lines.add(line);
      }
    }
    return null;
  }
}
