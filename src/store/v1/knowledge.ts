export const knowledge = `
`;
