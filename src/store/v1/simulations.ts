export const simulations = `
  CREATE TABLE scenarios (name TEXT PRIMARY KEY, scenario TEXT NOT NULL, saved_at INTEGER NOT NULL) STRICT;
`;
