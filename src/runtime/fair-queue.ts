interface Ticket {
  /** Who is waiting. */
  actor: string;
  priority: "person" | "background";
  signal: AbortSignal;
}

interface Place<T> {
  readonly value: T;
  before?: Place<T>;
  after?: Place<T>;
}

/** A linked list, since leaving from the middle must cost no more than leaving from the front. */
class Line<T> {
  first?: Place<T>;
  #last?: Place<T>;

  join(place: Place<T>): void {
    place.before = this.#last;
    place.after = undefined;
    if (this.#last) this.#last.after = place;
    else this.first = place;
    this.#last = place;
  }

  leave({ before, after }: Place<T>): void {
    if (before) before.after = after;
    else this.first = after;
    if (after) after.before = before;
    else this.#last = before;
  }
}

/** The waiting requests of one priority: a line of actors, each with a line of their own. */
class Rota {
  readonly #turns = new Line<Line<() => void>>();
  readonly #actors = new Map<string, Place<Line<() => void>>>();

  get next(): (() => void) | undefined {
    return this.#turns.first?.value.first?.value;
  }

  /** Returns the function that takes `admit` off again. */
  add(actor: string, admit: () => void): () => void {
    const turn = this.#actors.get(actor) ?? { value: new Line<() => void>() };
    if (!turn.value.first) {
      this.#actors.set(actor, turn);
      this.#turns.join(turn);
    }
    const place = { value: admit };
    turn.value.join(place);
    return () => {
      turn.value.leave(place);
      if (turn.value.first) return;
      this.#turns.leave(turn);
      this.#actors.delete(actor);
    };
  }

  sendBack(actor: string): void {
    const turn = this.#actors.get(actor);
    if (!turn) return;
    this.#turns.leave(turn);
    this.#turns.join(turn);
  }
}

/** Shares a number of slots: people before background work, and actors in turn. */
export class FairQueue {
  readonly #rotas = { person: new Rota(), background: new Rota() };
  #running = 0;
  #slots: number;

  constructor(slots: number) {
    this.#slots = slots;
  }

  get slots(): number {
    return this.#slots;
  }

  /** Work that is already running keeps its slot. */
  resize(slots: number): void {
    this.#slots = slots;
    this.#admit();
  }

  /** Runs `work` once a slot is free. Rejects with `signal.reason` if that ends first. */
  async run<T>(ticket: Ticket, work: () => Promise<T>): Promise<T> {
    ticket.signal.throwIfAborted();
    if (this.#running < this.#slots) this.#running++;
    else await this.#wait(ticket);
    try {
      return await work();
    } finally {
      this.#running--;
      // Whoever came while this actor was being served goes before the actor's next request.
      this.#rotas[ticket.priority].sendBack(ticket.actor);
      this.#admit();
    }
  }

  #wait({ actor, priority, signal }: Ticket): Promise<void> {
    const rota = this.#rotas[priority];
    return new Promise((resolve, reject) => {
      const giveUp = (): void => {
        leave();
        reject(signal.reason);
      };
      const leave = rota.add(actor, () => {
        signal.removeEventListener("abort", giveUp);
        leave();
        rota.sendBack(actor);
        resolve();
      });
      signal.addEventListener("abort", giveUp, { once: true });
    });
  }

  #admit(): void {
    while (this.#running < this.#slots) {
      const admit = this.#rotas.person.next ?? this.#rotas.background.next;
      if (!admit) return;
      this.#running++;
      admit();
    }
  }
}
