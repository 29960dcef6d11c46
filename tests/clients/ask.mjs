// Prints what the Vercel AI SDK makes of one question in each dialect: ask.mjs URL QUESTION PASSAGE
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, jsonSchema, stepCountIs, streamText, tool } from "ai";

const [baseURL, prompt, passage] = process.argv.slice(2);
const options = { baseURL, apiKey: "none" };
const models = {
  chat: createOpenAI(options).chat("m"),
  responses: createOpenAI(options).responses("m"),
  anthropic: createAnthropic(options)("m"),
};
const search = tool({ inputSchema: jsonSchema({ type: "object" }), execute: async () => [{ text: passage }] });
const ways = {
  system: { system: `Answer from the context.\n<context>\n${passage}\n</context>` },
  tool: { tools: { search }, stopWhen: stepCountIs(3) },
};
const said = {};
for (const [dialect, model] of Object.entries(models)) {
  for (const [way, given] of Object.entries(ways)) {
    const request = { model, prompt, maxRetries: 0, maxOutputTokens: 99, ...given };
    said[`${dialect} ${way}`] = (await generateText(request)).text;
    const onError = ({ error }) => { throw error; };
    said[`${dialect} ${way} streamed`] = await streamText({ ...request, onError }).text;
  }
}
console.log("\n" + JSON.stringify(said));
