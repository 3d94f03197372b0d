package steplens.spark;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A list such as {@code 0,2-4}. */
final class Ranges {
  private static final Pattern ITEM = Pattern.compile("\\s*(\\d{1,9})\\s*(?:-\\s*(\\d{1,9})\\s*)?");

  /** The first and the last number of each item. */
  final List<int[]> items = new ArrayList<>();

  static Ranges parse(String text) {
    Ranges ranges = new Ranges();
    if (text.trim().isEmpty()) {
      return ranges;
    }
    for (String item : text.split(",", -1)) {
      Matcher numbers = ITEM.matcher(item);
      if (!numbers.matches()) {
        throw new IllegalArgumentException("expected numbers and ranges, such as 0,2-4");
      }
      int first = Integer.parseInt(numbers.group(1));
      int last = numbers.group(2) == null ? first : Integer.parseInt(numbers.group(2));
      if (last < first) {
        throw new IllegalArgumentException(item.trim() + " ends before it begins");
      }
      ranges.items.add(new int[] {first, last});
    }
    return ranges;
  }

  boolean isEmpty() {
    return items.isEmpty();
  }

  boolean contains(int id) {
    return items.stream().anyMatch(item -> item[0] <= id && id <= item[1]);
  }

  boolean areAllIn(BitSet ids) {
    return items.stream().allMatch(item -> ids.nextClearBit(item[0]) > item[1]);
  }
}
