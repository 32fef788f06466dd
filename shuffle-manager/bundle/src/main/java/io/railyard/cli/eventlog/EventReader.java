package io.railyard.cli.eventlog;

import com.google.gson.Gson;
import com.google.gson.JsonParseException;
import com.google.gson.Strictness;
import com.google.gson.TypeAdapter;
import com.google.gson.stream.JsonReader;
import java.io.IOException;
import java.io.Reader;

/**
 * Reads one event after another. Plugin and SQL events, whose type is a class name, may reuse
 * Spark's field names for other things, so their fields are hidden.
 */
final class EventReader extends JsonReader {
  private static final TypeAdapter<Event> EVENTS = new Gson().getAdapter(Event.class);

  /** A query's plan nests as deeply as it has operators. */
  private static final int MAX_NESTING = 1 << 20;

  private boolean atKind;
  private boolean foreign;

  EventReader(Reader text) {
    super(text);
    // A strict reader would accept only one top-level value.
    setStrictness(Strictness.LENIENT);
    setNestingLimit(MAX_NESTING);
  }

  Event next() throws IOException {
    foreign = false;
    Event event = EVENTS.read(this);
    if (event == null || event.kind() == null) {
      throw new JsonParseException("it is JSON of another kind");
    }
    return event;
  }

  @Override
  public String nextName() throws IOException {
    String name = super.nextName();
    atKind = name.equals("Event");
    return foreign ? "" : name;
  }

  @Override
  public String nextString() throws IOException {
    String text = super.nextString();
    foreign |= atKind && !text.startsWith("SparkListener");
    return text;
  }
}
