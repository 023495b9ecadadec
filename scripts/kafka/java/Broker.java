import java.io.OutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;

/** Formats a broker's folder and runs the broker. The arguments are the cluster's id and the settings file. */
public class Broker {
  public static void main(String[] args) throws Exception {
    haltWhenInputEnds();
    try {
      Properties settings = Utils.loadProps(args[1]);
      List<String> format = new ArrayList<>(List.of("format", "--ignore-formatted", "-t", args[0], "-c", args[1]));
      if (!settings.containsKey("controller.quorum.voters"))
        format.add(settings.getProperty("node.id").equals("1") ? "--standalone" : "--no-initial-controllers");
      StorageTool.execute(format.toArray(String[]::new), System.out);
      KafkaRaftServer server = new KafkaRaftServer(KafkaConfig.fromProps(settings, false), Time.SYSTEM);
      Runtime.getRuntime().addShutdownHook(new Thread(server::shutdown));
      server.startup();
      System.out.println("ready");
      server.awaitShutdown();
    } catch (Throwable failure) {
      failure.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }

  /** The pipe closes however the parent dies, so no broker is left behind. */
  private static void haltWhenInputEnds() {
    Thread watcher = new Thread(() -> {
      try {
        System.in.transferTo(OutputStream.nullOutputStream());
      } catch (Exception brokenPipe) {
        brokenPipe.printStackTrace();
      }
      Runtime.getRuntime().halt(0);
    });
    watcher.setDaemon(true);
    watcher.start();
  }
}
