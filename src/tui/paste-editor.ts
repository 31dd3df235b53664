// The editor, with pasted text kept as it was. pi-tui's own turns each tab into spaces, which breaks a Makefile or a table.
import { Editor } from '@earendil-works/pi-tui';

const PASTE_START = '\x1b[200~';
/** Some terminals send a tab within a paste as the key Ctrl-I. */
const ENCODED_TAB = '\x1b[105;5u';
/** Stands for a tab while it is edited. The variation selector keeps it apart from an arrow in the text. */
const TAB_MARK = '⇥\ufe00';

const markTabs = (text: string): string => text.replaceAll('\t', TAB_MARK);

export class PasteEditor extends Editor {
  /** `beginsWithPaste`: the text's first character was pasted, and not typed. */
  onMessage?: (text: string, origin: { beginsWithPaste: boolean }) => void;
  private beginsWithPaste = false;

  override onSubmit = (text: string): void => {
    this.onMessage?.(text.replaceAll(TAB_MARK, '\t'), { beginsWithPaste: this.beginsWithPaste });
  };

  /** The terminal's reader hands over each paste whole. */
  override handleInput(data: string): void {
    const isPaste = data.startsWith(PASTE_START);
    if (!this.getText().trim()) this.beginsWithPaste = isPaste;
    super.handleInput(isPaste ? markTabs(data.replaceAll(ENCODED_TAB, '\t')) : data);
  }

  override setText(text: string): void {
    super.setText(markTabs(text));
  }

  override addToHistory(text: string): void {
    super.addToHistory(markTabs(text));
  }
}
