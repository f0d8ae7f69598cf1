export const memory = `
`;
