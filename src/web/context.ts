import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { ApiError, Forms, Overview, WrittenConfig } from "./api.ts";
import { en, type Words } from "./words/en.ts";

/** What every page knows of the server, kept fresh by the shell. */
export interface Server {
  status: Overview;
  forms: Forms;
  /** Absent while the file cannot be parsed, which `configError` explains. */
  config?: WrittenConfig;
  configError?: ApiError;
  /** Nothing can be saved. `ConfigNotice` says why. */
  locked: boolean;
  refresh(): Promise<void>;
  /** Shows a short message, and has it read out. */
  announce(text: string): void;
}

export const WordsContext = createContext(en);
export const ServerContext = createContext<Server | undefined>(undefined);

export function useWords(): Words {
  return useContext(WordsContext);
}

export function useServer(): Server {
  return useContext(ServerContext) as Server;
}
