// Two texts, with the words marked that only one of them has.

import { el } from "./dom.js";

// Scripts that put no spaces between words are compared a character at a time.
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}";
const TOKEN = new RegExp(`(?:(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}_])+|\\s+|.`, "gsu");
const MOST_COMPARISONS = 4_000_000;

/** [the first with <del>, the second with <ins>]. `loosely` ignores case and punctuation, as a listener would. */
export function markedDifferences(first, second, { loosely = false } = {}) {
  const counts = (token) => (loosely ? /[\p{L}\p{N}]/u : /\S/).test(token);
  const [left, right] = [first, second].map((text) =>
    (text.match(TOKEN) ?? []).map((token) => ({
      text: token,
      key: loosely ? token.toLowerCase() : token,
      differs: counts(token),
    })),
  );
  const compared = (tokens) => tokens.filter((token) => token.differs);
  for (const token of sharedTokens(compared(left), compared(right))) token.differs = false;
  return [withMarks(left, "del"), withMarks(right, "ins")];
}

/** The tokens of both sides that are in a longest common subsequence. Of a huge middle part, none are. */
function* sharedTokens(left, right) {
  while (left.length && left.at(-1).key === right.at(-1)?.key) yield* [left.pop(), right.pop()];
  let start = 0;
  for (; start < left.length && left[start].key === right[start]?.key; start++) yield* [left[start], right[start]];
  const [a, b] = [left.slice(start), right.slice(start)];
  if (a.length * b.length > MOST_COMPARISONS) return;

  const longest = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      longest[i][j] =
        a[i].key === b[j].key ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
    }
  }
  for (let [i, j] = [0, 0]; i < a.length && j < b.length;) {
    if (a[i].key === b[j].key) yield* [a[i++], b[j++]];
    else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
    else j++;
  }
}

function withMarks(tokens, tag) {
  const stretches = [];
  tokens.forEach(({ text, differs }, index) => {
    const marked = differs || Boolean(text === " " && tokens[index - 1]?.differs && tokens[index + 1]?.differs);
    if (stretches.at(-1)?.marked === marked) stretches.at(-1).text += text;
    else stretches.push({ text, marked });
  });
  return stretches.map(({ text, marked }) => (marked ? el(tag, text) : text));
}
