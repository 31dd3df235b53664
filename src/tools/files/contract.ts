// What the rest of Longrein may know of the file tools.

export { previewChange } from './preview.ts';
