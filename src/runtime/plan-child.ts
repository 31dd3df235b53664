// Deciding a child run: what it inherits from its parent, which is never more rights than the parent has.

import { homedir } from 'node:os';
import type { Child } from '../core/children.ts';
import { type NewEvent, notice } from '../core/events.ts';
import type { RunHeader } from '../core/journal.ts';
import type { RunState } from '../core/state.ts';
import { driverForTask } from '../drivers/acp/contract.ts';
import { addProfileModule } from '../extensions/installed.ts';
import { deriveChildSettings } from '../settings/inheritance.ts';
import { settingsOf } from '../settings/settings.ts';
import { applyStrategy } from '../settings/tuning.ts';
import { pickProfileFields } from '../tuning/profile.ts';
import type { ChildPlan, ParentLink, SessionOptions } from './contracts.ts';
import { openFeatures, requireDriver } from './features.ts';
import { isolatedExtensions, isolatedSandbox } from './isolation.ts';
import { unknownPriceNotices } from './models.ts';
import { startEvent } from './opening.ts';

const QUEUED_SANDBOX = { sparesRefs: true };

export interface ParentRun extends Pick<ParentLink, 'tree' | 'sandbox' | 'user'> {
  header: RunHeader;
  state: Readonly<RunState>;
  options: SessionOptions;
}

export async function planChild(id: string, child: Child, parent: ParentRun): Promise<ChildPlan> {
  const { task, folder = parent.header.folder, timeoutMs } = child;
  const { app } = parent.options;
  const movedFrom = folder === parent.header.folder ? parent.header.movedFrom : undefined;
  const terms = folder === parent.header.folder ? child.terms : { ...child.terms, hasOwnFolder: true };
  const inherited = deriveChildSettings(child, parent.state, app.env.HOME ?? homedir());
  const { settings, notices } = applyStrategy(app, inherited, task);
  const extensions = terms.apart
    ? await addProfileModule(app, isolatedExtensions(app, terms.apart), settings)
    : parent.options.extensions;
  const options = { ...parent.options, extensions };
  const model = (await options.model(String(settings.model))).id;
  const features = openFeatures(app.builtins, extensions, options);
  const driver = requireDriver(app.builtins, { driver: child.driver ?? driverForTask(settings, terms) });

  function firstEvents(state: Readonly<RunState>): NewEvent[] {
    if (!state.seq) {
      const fields = { run: id, folder, task, terms, settings, model };
      return [startEvent(app.builtins, driver, features, fields), ...notices.map(notice)];
    }
    // The profile and the strategy that were chosen at its start stay.
    const kept = { ...settings, ...pickProfileFields(state.settings) };
    return [
      {
        type: 'run.resumed',
        settings: kept,
        features: features.map(({ name }) => name),
        model,
        ...(movedFrom && { folder }),
      },
    ];
  }

  return {
    header: { id, folder, movedFrom, origin: parent.header.origin ?? parent.header.folder, createdAt: Date.now() },
    terms,
    features,
    options,
    parentLink: {
      tree: parent.tree,
      sandbox: terms.apart ? isolatedSandbox(terms.apart) : { ...parent.sandbox, ...(terms.queued && QUEUED_SANDBOX) },
      // A question at the terminal would keep the task's place until it is answered.
      user: terms.queued && parent.user ? { ...parent.user, confirm: async () => undefined } : parent.user,
      askParent: child.onRequest,
      timeoutMs,
    },
    async opening(state) {
      const hasOtherModel = model !== parent.state.model && model === settings.model;
      const priceNotices = hasOtherModel ? await unknownPriceNotices([model], settingsOf(parent.state), app) : [];
      return [...firstEvents(state), ...priceNotices.map(notice)];
    },
  };
}
