package io.railyard.shuffle.conf;

import io.railyard.transport.param.Registry;
import io.railyard.transport.util.Futures;
import io.railyard.transport.util.PeerText;
import java.lang.management.ManagementFactory;
import javax.management.Attribute;
import javax.management.AttributeList;
import javax.management.AttributeNotFoundException;
import javax.management.DynamicMBean;
import javax.management.InvalidAttributeValueException;
import javax.management.JMException;
import javax.management.MBeanAttributeInfo;
import javax.management.MBeanInfo;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import javax.management.ReflectionException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Shows every parameter over JMX as a text attribute. The live ones can be set. */
public final class SettingsBean implements DynamicMBean {
  public static final String NAME = "io.railyard:type=Settings";
  private static final Logger LOG = LoggerFactory.getLogger(SettingsBean.class);

  private final LiveSettings settings;

  private SettingsBean(LiveSettings settings) {
    this.settings = settings;
  }

  /**
   * Returns an action that unregisters the bean. A failure is only logged, because shuffles work
   * without JMX.
   */
  public static Runnable register(LiveSettings settings) {
    MBeanServer server = ManagementFactory.getPlatformMBeanServer();
    try {
      ObjectName name =
          server.registerMBean(new SettingsBean(settings), new ObjectName(NAME)).getObjectName();
      return () -> {
        try {
          server.unregisterMBean(name);
        } catch (JMException e) {
          LOG.debug("{} has gone already", NAME, e);
        }
      };
    } catch (JMException e) {
      LOG.warn("Railyard's settings are not on JMX: {}", e.toString());
      return () -> {};
    }
  }

  @Override
  public String getAttribute(String name) throws AttributeNotFoundException {
    return settings
        .current()
        .text(
            settings
                .registry()
                .find(name)
                .orElseThrow(
                    () -> new AttributeNotFoundException(name + " is not a Railyard setting")));
  }

  @Override
  public void setAttribute(Attribute attribute) throws InvalidAttributeValueException {
    try {
      settings.set(attribute.getName(), String.valueOf(attribute.getValue()), "JMX");
    } catch (IllegalArgumentException e) {
      throw new InvalidAttributeValueException(e.getMessage());
    }
  }

  @Override
  public AttributeList getAttributes(String[] names) {
    AttributeList found = new AttributeList();
    for (String name : names) {
      settings
          .registry()
          .find(name)
          .ifPresent(
              parameter -> found.add(new Attribute(name, settings.current().text(parameter))));
    }
    return found;
  }

  /** Returns only the attributes that could be set, as JMX specifies. */
  @Override
  public AttributeList setAttributes(AttributeList attributes) {
    AttributeList set = new AttributeList();
    for (Attribute attribute : attributes.asList()) {
      try {
        setAttribute(attribute);
        set.add(attribute);
      } catch (InvalidAttributeValueException e) {
        LOG.warn("A change over JMX is refused: {}", PeerText.oneLine(Futures.describe(e)));
      }
    }
    return set;
  }

  @Override
  public Object invoke(String action, Object[] arguments, String[] signature)
      throws ReflectionException {
    throw new ReflectionException(new NoSuchMethodException(action), NAME + " has no operations");
  }

  @Override
  public MBeanInfo getMBeanInfo() {
    Registry registry = settings.registry();
    return new MBeanInfo(
        SettingsBean.class.getName(),
        "Railyard's settings",
        registry.parameters().stream()
            .map(
                parameter ->
                    new MBeanAttributeInfo(
                        parameter.name(),
                        String.class.getName(),
                        parameter.help(),
                        true,
                        registry.isLive(parameter),
                        false))
            .toArray(MBeanAttributeInfo[]::new),
        null,
        null,
        null);
  }
}
