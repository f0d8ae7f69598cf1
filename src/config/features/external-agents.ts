export const agentKeys = {};

export const linkKeys = {};

export const sections = {};
