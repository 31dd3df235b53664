// `longrein/testing`: a scripted model, to test tools and features with the real loop.
export { call, type Script, type ScriptedModel, type ScriptedReply, scriptedModel } from './models/scripted.ts';
