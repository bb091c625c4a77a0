/** One bit for each gate. */
export type Gates = bigint;

/** The gates that an entry or a nested list feeds, on their include side and on their except side. */
export interface Feed {
  include: Gates;
  except: Gates;
}
