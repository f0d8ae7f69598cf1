import type { ToolCall } from "../agents/models/model.ts";
import type { Channels } from "../channels/channels.ts";
import type { MessageEvent } from "../contract/index.ts";
import type { Gateway } from "../gateway.ts";
import { checkAccess } from "../inbox/access.ts";
import { chatIds, conversationById } from "../inbox/conversations.ts";
import { keepHeard } from "../inbox/heard.ts";
import { insertMessage, waitingIn } from "../inbox/messages.ts";
import { noticesIn } from "../notices/index.ts";
import { adminAddresses } from "../outbox/alerts.ts";
import type { Address, Outbox } from "../outbox/outbox.ts";
import type { Reply } from "../outbox/replies.ts";
import { HOUR, MINUTE } from "../runtime/clock.ts";
import { randomCode } from "../runtime/codes.ts";
import { messageOf } from "../runtime/errors.ts";
import type { Services } from "../runtime/services.ts";
import { oneLine, shorten } from "../runtime/text.ts";
import { addReceipt } from "../tools/journal.ts";
import type { LinkedTurn, Turn } from "../turn/turn.ts";

/** A call that must wait for an admin, exactly as it will run. */
export interface AskedCall {
  tool: string;
  call: ToolCall;
  workspace: string | null;
}

/** One request to run one exact tool call. */
export interface Approval extends AskedCall {
  code: string;
  channel: string;
  conversation: number;
  turn: number;
  agent: string;
  /** The message that led to it, without its parts. Its sender is who asked. */
  request: MessageEvent;
  state: "pending" | "granted" | Unrun;
  expires_at: number;
}

/** The ways in which a request ends without its call, each as the agent is told it. */
const UNRUN = { denied: "was denied", withdrawn: "was withdrawn by whoever asked", expired: "expired" };
type Unrun = keyof typeof UNRUN;

const SELECT = "SELECT a.*, c.channel FROM approvals a JOIN conversations c ON c.id = a.conversation";
const CODE_LENGTH = 6;
// What an admin cannot see, or what would reorder the text on screen.
const HIDDEN = /[\p{Cf}\p{Cc}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

/** Tool calls that wait for an admin. They hold no model and no turn, and survive a restart. */
export class Approvals {
  #cancelTimer: (() => void) | undefined;
  #closed = false;
  /** When requests were last looked at for expiry. */
  #lookedAt = 0;
  /** Decided, and not yet committed. */
  readonly #deciding = new Set<string>();

  constructor(
    private readonly services: Services,
    private readonly channels: Channels,
    private readonly outbox: Outbox,
    private readonly wakeTurns: (conversation: number) => void,
    readonly gateway: () => Gateway,
  ) {}

  /** For an agent that waits inside its turn: asks, and resolves with whether it was granted. */
  async waitFor(
    _turn: LinkedTurn,
    _asked: Pick<AskedCall, "tool" | "call">,
    _decider: "admin" | "actor",
    _signal: AbortSignal,
  ): Promise<boolean> {
    return false;
  }

  byCode(channel: string, code: string): Approval | undefined {
    return this.#select("WHERE code = ? AND channel = ?", code.toUpperCase(), channel)[0];
  }

  /** The one that a message with the route `resume` is to run. */
  byChild(message: number): Approval | undefined {
    return this.#select("WHERE child = ?", message)[0];
  }

  pending(channel: string): Approval[] {
    const now = this.services.clock.now();
    return this.#select("WHERE state = 'pending' AND channel = ? AND expires_at > ? ORDER BY expires_at", channel, now);
  }

  pendingOf(channel: string, sender: string): Approval[] {
    return this.pending(channel).filter(({ request }) => request.sender.id === sender);
  }

  /** Takes back the actor's requests in the turn's conversation: what the chat is to be told, and the write. */
  withdraw(turn: Turn): { replies: Reply[]; write(): void } {
    const { address, actor, notices } = turn;
    const taken = this.pendingOf(address.channel.name, actor.id).flatMap((approval) => {
      const write = approval.conversation === address.conversation.id && this.decide(approval, "withdrawn", turn);
      return write ? [{ write, reply: { plain: notices.approval.withdrawn(approval.tool) } }] : [];
    });
    return {
      replies: taken.map(({ reply }) => reply),
      write(): void {
        for (const { write } of taken) write();
      },
    };
  }

  /** What the turn's chat is to be told, and the write that stores the request and tells the admins. */
  request(turn: LinkedTurn, asked: AskedCall): { reply: Reply; write(): void } {
    const { services, outbox } = this;
    const { store, clock } = services;
    const { address, actor, notices } = turn;
    const code = randomCode(CODE_LENGTH);
    const request = { ...(turn.messages.at(-1) ?? turn.messages[0]).event, parts: [], quote: undefined };
    const expires_at = clock.now() + Math.round(turn.config.tools.approval_minutes * MINUTE);
    const question = this.question({ ...asked, code, request, expires_at });
    const write = (): void => {
      addReceipt(services, turn.id, asked, "asked", code);
      store.run(
        `INSERT INTO approvals (code, conversation, turn, agent, request, tool, call, workspace, state, created_at, expires_at)
         VALUES (?,?,?,?,?,?,?,?,'pending',?,?)`,
        ...[code, address.conversation.id, turn.id, turn.agent, JSON.stringify(request), asked.tool],
        ...[JSON.stringify(asked.call), asked.workspace, clock.now(), expires_at],
      );
      for (const admin of actor.admin ? [] : adminAddresses(services, address.channel)) outbox.post(admin, [question]);
      store.afterCommit(() => this.watchExpiry());
    };
    const adminMayBeHere = actor.admin || address.conversation.kind === "group";
    return { write, reply: adminMayBeHere ? question : { plain: notices.approval.waiting(asked.tool, code) } };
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
    const input = this.services.redactor
      .redact(JSON.stringify(call.input))
      .replace(HIDDEN, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);
    const minutes = Math.ceil((expires_at - this.services.clock.now()) / MINUTE);
    const buttons = [
      { label: approval.grant, value: `/auth grant ${code}` },
      { label: approval.deny, value: `/auth deny ${code}` },
    ];
    return { plain: approval.ask({ code, tool, input, who, minutes }), buttons };
  }

  /** Whether whoever asked may still reach an agent where they asked. */
  askerHasAccess(approval: Approval): boolean {
    const { store, config } = this.services;
    const address = this.#addressOf(approval);
    if (!address) return false;
    const ids = chatIds(store, approval.channel, address.conversation);
    return "link" in checkAccess(config(), address.channel.config, approval.request, ids);
  }

  /**
   * The write that makes a decision, to be committed with the decider's own turn, or undefined if it comes too late.
   * From this moment no other decision, and no expiry, can count. The write gives the message that will run the call.
   */
  decide(
    approval: Approval,
    state: "granted" | "denied" | "withdrawn",
    decider: Turn,
  ): (() => number | undefined) | undefined {
    const { store, clock } = this.services;
    const { code } = approval;
    const open = approval.state === "pending" && approval.expires_at > clock.now() && !this.#deciding.has(code);
    if (!open || (state === "granted" && this.#isBeingCorrected(approval))) return undefined;
    this.#deciding.add(code);
    const here = decider.address.conversation.id === approval.conversation;
    return () => {
      this.#deciding.delete(code);
      // A disk fault can undo this write, and it is then repeated later.
      const sql = "UPDATE approvals SET state = ?, decided_by = ? WHERE code = ? AND state = 'pending'";
      if (store.run(sql, state, decider.actor.id, code).changes === 0) return undefined;
      if (state !== "granted") return void this.#closeUnrun(approval, state, !here);
      // Where replies are allowed only for a while, the admin's message gives the fresher right.
      return this.#queueChild(
        approval,
        decider.address.channel.bot,
        here ? decider.messages[0].event : approval.request,
      );
    };
  }

  /** Sets the one timer to the next expiry. Call it at the start too. */
  watchExpiry(): void {
    const { store, clock, log } = this.services;
    this.#cancelTimer?.();
    if (this.#closed) return;
    // One that the last look had to leave is looked at again in a minute.
    const sql = "SELECT min(iif(expires_at > ?1, expires_at, ?1 + ?2)) AS at FROM approvals WHERE state = 'pending'";
    const next = store.get<{ at: number | null }>(sql, this.#lookedAt, MINUTE)?.at;
    if (!next) return;
    this.#cancelTimer = clock.after(Math.max(0, next - clock.now()), () =>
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

  /** A correction withdraws the request once its turn comes, which may be behind someone else's. */
  #isBeingCorrected({ conversation, request }: Approval): boolean {
    return waitingIn(this.services.store, conversation, "queue").some(
      ({ route, sender }) => route === "steer" && sender === request.sender.id,
    );
  }

  /** The child turn enters as a message of whoever asked, so it has their authority and not the admin's. */
  #queueChild(
    { code, turn, conversation, request }: Approval,
    bot: string,
    { id, replyContext }: MessageEvent,
  ): number {
    const { store, clock } = this.services;
    const message = { route: "resume", receivedAt: clock.now(), event: { ...request, id, replyContext } } as const;
    const child = insertMessage(store, bot, conversation, message, `approval:${code}:${turn}`);
    store.run("UPDATE approvals SET child = ? WHERE code = ?", child, code);
    store.afterCommit(() => this.wakeTurns(conversation));
    return child;
  }

  #expire(): void {
    const { store, clock, config } = this.services;
    this.#lookedAt = clock.now();
    const tooLateToTell = this.#lookedAt - config().delivery.expire_hours * HOUR;
    for (const approval of this.#select("WHERE state = 'pending' AND expires_at <= ?", this.#lookedAt)) {
      // It can no longer be granted, but its chat can be told only once the channel runs.
      const mustWait = !this.channels.live(approval.channel) && approval.expires_at > tooLateToTell;
      if (mustWait || this.#deciding.has(approval.code)) continue;
      store.run("UPDATE approvals SET state = 'expired' WHERE code = ?", approval.code);
      this.#closeUnrun(approval, "expired", true);
    }
  }

  /** The agent learns of it at its next turn, which costs no model call now. */
  #closeUnrun(approval: Approval, state: Unrun, tellChat: boolean): void {
    const { services } = this;
    const text = `The request to run ${approval.call.name} ${UNRUN[state]}. It did not run.`;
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
