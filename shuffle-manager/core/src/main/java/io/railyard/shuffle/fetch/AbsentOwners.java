package io.railyard.shuffle.fetch;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The owners that one reader has left for the backup because they stopped answering. The store is
 * slower, bills each request and may hang, so the reader returns to an owner that answers again.
 * For the reading thread.
 */
final class AbsentOwners {
  private final Map<BackupSource.Orphan, PeerHealth.Contact> watched = new HashMap<>();
  private final Map<BlockCursor, BlockCursor.Place> returnedAt = new HashMap<>();

  /** An owner that sent nothing after the last return is not tried again. */
  void watch(BackupSource.Orphan orphan, PeerHealth.Contact contact) {
    if (!orphan.cursor.place().equals(returnedAt.get(orphan.cursor))) {
      watched.put(orphan, contact);
    }
  }

  /** Removes those that answer again. It may start connecting, so the caller holds no lock. */
  List<BackupSource.Orphan> takeReturned() {
    watched.keySet().removeIf(orphan -> orphan.cursor.isDone());
    List<BackupSource.Orphan> returned = new ArrayList<>(watched.keySet());
    returned.removeIf(orphan -> requireNonNull(watched.get(orphan)).absence() != null);
    for (BackupSource.Orphan orphan : returned) {
      watched.remove(orphan);
      returnedAt.put(orphan.cursor, orphan.cursor.place());
    }
    return returned;
  }
}
