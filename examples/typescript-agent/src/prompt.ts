export function systemPrompt(platform: string): string {
  // promptopt:begin system
  return `You are a coding agent working in the user's repository, on ${platform}.
Use your tools to do what the user asks.`;
  // promptopt:end
}
