// The QR login, from the server's side. A test plays the person with the phone.
import { insist } from "./weixin-rules.ts";

const MOST_WRONG_CODES = 3;

/** `bind` issues credentials. `holds` says whether a token is the live one. `elsewhere` is the second data centre. */
export function loginDesk({ bind, holds, elsewhere }) {
  const codes = [];
  const newest = () => codes.at(-1);
  const change = (fields) => {
    Object.assign(newest(), fields);
    newest().wake?.();
  };

  function statusOf(qr, server, typed) {
    if (qr.expired) return { status: "expired" };
    if (!qr.user) return undefined;
    if (qr.redirect && server.url !== elsewhere().url)
      return { status: "scaned_but_redirect", redirect_host: qr.redirectHost ?? new URL(elsewhere().url).host };
    if (qr.code && typed !== qr.code) {
      if (typed && ++qr.wrong >= MOST_WRONG_CODES) return { status: "verify_code_blocked" };
      return { status: qr.askAs ?? "need_verifycode" };
    }
    if (!qr.toldScanned) {
      Object.assign(qr, { toldScanned: true, code: undefined });
      return { status: "scaned" };
    }
    insist(!typed, "verify_code was sent after it had been accepted");
    if (!qr.confirmed) return undefined;
    if (qr.tokens.some(holds)) return { status: "binded_redirect" };
    return { status: "confirmed", ...bind(qr.user, server), ...qr.answer };
  }

  return {
    issue({ url, headers }, params, server) {
      insist(url.searchParams.get("bot_type") === "3", "bot_type is not 3");
      insist(server.url !== elsewhere().url, "QR codes come only from the fixed login host");
      insist(!headers.authorization && !params.base_info, "a login has no Authorization and no base_info");
      insist(params.local_token_list?.length <= 10, "local_token_list is missing or too long");
      const qrcode = `${Bun.randomUUIDv7().replaceAll("-", "")}`;
      const text = `https://liteapp.weixin.example/q/7GiQu1?qrcode=${qrcode}&bot_type=3`;
      codes.push({ qrcode, text, tokens: params.local_token_list, wrong: 0 });
      return { qrcode, qrcode_img_content: text };
    },

    /** Holds the poll until there is news. */
    poll({ url }, server, reply) {
      const qr = codes.find(({ qrcode }) => qrcode === url.searchParams.get("qrcode"));
      insist(qr, "the QR code is unknown");
      qr.wake = (otherwise) => {
        const status = statusOf(qr, server, url.searchParams.get("verify_code")) ?? otherwise;
        if (!status) return;
        qr.wake = undefined;
        reply(status);
      };
      qr.wake();
    },

    phone: {
      /** The text of every QR code so far. */
      qrCodes: () => codes.map(({ text }) => text),
      /** `how` may have the `code` that the phone shows, `askAs`, `redirect`, `redirectHost`, and fields for the `answer`. */
      scan: (user, how = {}) => change({ user, ...how }),
      confirm: () => change({ confirmed: true }),
      expire: () => change({ expired: true }),
      isPolled: () => newest()?.wake !== undefined,
      /** Ends the poll that is held. */
      answerPoll: (status = "wait") => newest().wake({ status }),
    },
  };
}
