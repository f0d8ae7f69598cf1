export const en = {};

export const zhCN: typeof en = {};
