import type { Channels } from "../channels/channels.ts";
import type { MessageEvent } from "../contract/index.ts";
import { conversationById } from "../inbox/conversations.ts";
import { keepHeard } from "../inbox/heard.ts";
import { insertMessage } from "../inbox/messages.ts";
import { noticesIn } from "../notices/index.ts";
import { adminAddresses } from "../outbox/alerts.ts";
import type { Address, Outbox } from "../outbox/outbox.ts";
import type { Reply } from "../outbox/replies.ts";
import { MINUTE, SECOND } from "../runtime/clock.ts";
import { randomCode } from "../runtime/codes.ts";
import { messageOf } from "../runtime/errors.ts";
import type { Services } from "../runtime/services.ts";
import { oneLine, shorten } from "../runtime/text.ts";
import type { LinkedTurn, Turn } from "../turn/turn.ts";
import { closeReceipt, openReceipt } from "./journal.ts";
import type { AskedCall } from "./toolbox.ts";

/** One request to run one exact tool call. */
export interface Approval extends AskedCall {
  code: string;
  channel: string;
  conversation: number;
  turn: number;
  agent: string;
  /** The message that led to it, without its parts. Its sender is who asked. */
  request: MessageEvent;
  workspace: string | null;
  state: "pending" | "granted" | "denied" | "expired";
  expires_at: number;
}

const SELECT = "SELECT a.*, c.channel FROM approvals a JOIN conversations c ON c.id = a.conversation";
const CODE_LENGTH = 6;

/** Tool calls that wait for an admin. They hold no model and no turn, and survive a restart. */
export class Approvals {
  #cancelTimer: (() => void) | undefined;
  #closed = false;
  /** Decided, and not yet committed. */
  readonly #deciding = new Set<string>();

  constructor(
    private readonly services: Services,
    private readonly channels: Channels,
    private readonly outbox: Outbox,
    private readonly wakeTurns: (conversation: number) => void,
  ) {}

  byCode(channel: string, code: string): Approval | undefined {
    return this.#select("WHERE code = ? AND channel = ?", code.toUpperCase(), channel)[0];
  }

  /** The one that a message with the route `resume` is to run. */
  byChild(message: number): Approval | undefined {
    return this.#select("WHERE child = ?", message)[0];
  }

  pending(channel: string): Approval[] {
    return this.#select("WHERE state = 'pending' AND channel = ? ORDER BY expires_at", channel);
  }

  /** What the turn's chat is to be told, and the write that stores the request and tells the admins. */
  request(turn: LinkedTurn, asked: AskedCall, workspace: string | undefined): { reply: Reply; write(): void } {
    const { services, outbox } = this;
    const { store, clock } = services;
    const { address, actor, notices } = turn;
    const code = randomCode(CODE_LENGTH);
    const request = { ...(turn.messages.at(-1) ?? turn.messages[0]).event, parts: [], quote: undefined };
    const expires_at = clock.now() + Math.round(turn.config.tools.approval_minutes * MINUTE);
    const question = this.question({ ...asked, code, request, expires_at });
    const write = (): void => {
      closeReceipt(services, openReceipt(services, turn.id, asked.tool, asked.call), "asked", code);
      store.run(
        `INSERT INTO approvals (code, conversation, turn, agent, request, tool, call, workspace, state, created_at, expires_at)
         VALUES (?,?,?,?,?,?,?,?,'pending',?,?)`,
        ...[code, address.conversation.id, turn.id, turn.agent, JSON.stringify(request), asked.tool],
        ...[JSON.stringify(asked.call), workspace ?? null, clock.now(), expires_at],
      );
      for (const admin of actor.admin ? [] : adminAddresses(services, address.channel)) outbox.post(admin, [question]);
      store.afterCommit(() => this.watchExpiry());
    };
    const adminMayBeHere = actor.admin || address.conversation.kind === "group";
    return { write, reply: adminMayBeHere ? question : { plain: notices.approval.waiting(asked.tool) } };
  }

  question({
    code,
    tool,
    call,
    request: { sender },
    expires_at,
  }: Pick<Approval, "code" | "tool" | "call" | "request" | "expires_at">): Reply {
    const { approval } = noticesIn(this.services.config().server.language);
    const who = sender.name ? `${JSON.stringify(shorten(oneLine(sender.name), 40))} (${sender.id})` : sender.id;
    // What an admin cannot see, or what would reorder the text on screen, is spelled out.
    const input = JSON.stringify(call.input).replace(
      /[\p{Cf}\p{Cc}\p{Zl}\p{Zp}]/gu,
      (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`,
    );
    const minutes = Math.ceil((expires_at - this.services.clock.now()) / MINUTE);
    const buttons = [
      { label: approval.grant, value: `/auth grant ${code}` },
      { label: approval.deny, value: `/auth deny ${code}` },
    ];
    return { plain: approval.ask({ code, tool, input, who, minutes }), buttons };
  }

  /**
   * The write that makes a decision, to be committed with the admin's own turn, or undefined if it comes too late.
   * From this moment no other decision, and no expiry, can count.
   */
  decide(approval: Approval, state: "granted" | "denied", decider: Turn): (() => void) | undefined {
    const { store, clock } = this.services;
    const { code, conversation, request } = approval;
    if (approval.state !== "pending" || approval.expires_at <= clock.now() || this.#deciding.has(code))
      return undefined;
    this.#deciding.add(code);
    const here = decider.address.conversation.id === conversation;
    return () => {
      store.afterCommit(() => this.#deciding.delete(code));
      store.run("UPDATE approvals SET state = ?, decided_by = ? WHERE code = ?", state, decider.actor.id, code);
      if (state === "denied") return this.#closeUnrun(approval, state, !here);
      // Where replies are allowed only for a while, the admin's message gives the fresher right.
      const { id, replyContext } = here ? decider.messages[0].event : request;
      const message = { route: "resume", receivedAt: clock.now(), event: { ...request, id, replyContext } } as const;
      const child = insertMessage(
        store,
        decider.address.channel.bot,
        conversation,
        message,
        `approval:${code}:${approval.turn}`,
      );
      store.run("UPDATE approvals SET child = ? WHERE code = ?", child, code);
      store.afterCommit(() => this.wakeTurns(conversation));
    };
  }

  /** Sets the one timer to the next expiry. Call it at the start too. */
  watchExpiry(): void {
    const { store, clock, log } = this.services;
    this.#cancelTimer?.();
    if (this.#closed) return;
    const next = store.get<{ at: number | null }>(
      "SELECT min(expires_at) AS at FROM approvals WHERE state = 'pending'",
    )?.at;
    if (!next) return;
    this.#cancelTimer = clock.after(Math.max(this.#deciding.size > 0 ? SECOND : 0, next - clock.now()), () =>
      store
        .insist(() => store.commit(() => this.#expire()))
        .then(
          () => this.watchExpiry(),
          (error) => log.error(`requests were not expired: ${messageOf(error)}`),
        ),
    );
  }

  close(): void {
    this.#closed = true;
    this.#cancelTimer?.();
  }

  #expire(): void {
    const { store, clock } = this.services;
    for (const approval of this.#select("WHERE state = 'pending' AND expires_at <= ?", clock.now())) {
      if (this.#deciding.has(approval.code)) continue;
      store.run("UPDATE approvals SET state = 'expired' WHERE code = ?", approval.code);
      this.#closeUnrun(approval, "expired", true);
    }
  }

  /** The agent learns of it at its next turn, which costs no model call now. */
  #closeUnrun(approval: Approval, state: "denied" | "expired", tellChat: boolean): void {
    const { services } = this;
    const text = `The request to run ${approval.call.name} ${state === "denied" ? "was denied" : "expired"}. It did not run.`;
    keepHeard(services, approval.conversation, { sender: { id: "system" }, text, injected: true });
    const address = tellChat && this.#addressOf(approval);
    const plain = noticesIn(services.config().server.language).approval[state](approval.tool);
    if (address) this.outbox.post(address, [{ plain }]);
  }

  #addressOf({ conversation: id, channel: name, request }: Approval): Address | undefined {
    const conversation = conversationById(this.services.store, id);
    const channel = this.channels.live(name);
    return conversation && channel && { channel, conversation, inReplyTo: request };
  }

  #select(condition: string, ...values: (string | number)[]): Approval[] {
    type Row = Omit<Approval, "request" | "call"> & { request: string; call: string };
    const rows = this.services.store.all<Row>(`${SELECT} ${condition}`, ...values);
    return rows.map((row) => ({ ...row, request: JSON.parse(row.request), call: JSON.parse(row.call) }));
  }
}
