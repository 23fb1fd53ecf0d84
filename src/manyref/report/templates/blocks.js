// Reading the report's data. page/browser_data.py describes the format.
const data = JSON.parse($("data").textContent);
const range = (length) => Array.from({ length }, (_, n) => n);

function unpack(base64) {
  const binary = atob(base64), bytes = new Uint8Array(binary.length);
  for (let n = 0; n < bytes.length; n++) bytes[n] = binary.charCodeAt(n);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

/** A function of one argument that keeps its results. */
function remembered(compute) {
  const known = new Map();
  return (key) => (known.has(key) ? known : known.set(key, compute(key))).get(key);
}

const arrayOf = async (Kind, base64) => new Kind(await unpack(base64).arrayBuffer());
const blockTexts = remembered((n) => unpack(data.blocks[n].texts).json());
const blockNumbers = remembered((n) => arrayOf(Float32Array, data.blocks[n].numbers));

/** A function of a system and an example, from an array that has a row for each system. */
async function tableOf(Kind, base64) {
  const values = await arrayOf(Kind, base64);
  return (system, position) => values[system * data.count + position];
}

const metricTable = remembered((metric) => tableOf(Float32Array, metric.values));
const flagTable = remembered((name) => tableOf(Uint8Array, data[name]));

/** One example, with a set for each system. An output has its label and its scores. */
async function exampleAt(position) {
  const block = Math.floor(position / data.blockSize), within = position % data.blockSize;
  const [examples, numbers, isCollapsed, ...values] = await Promise.all([
    blockTexts(block), blockNumbers(block), flagTable("collapsed"), ...data.metrics.map(metricTable),
  ]);
  const rows = 1 + data.outputMetrics.length, rowLength = numbers.length / rows;
  let next = 0;
  for (const [, , sets] of examples.slice(0, within)) for (const [, outputs] of sets) next += outputs.length;

  const [id, rawContexts, rawSets, colours] = examples[within];
  const contexts = rawContexts.map(([source, references, told]) => ({ source, references, told }));
  const sets = rawSets.map(([context, texts], system) => ({
    name: data.systems[system],
    context: contexts[context],
    isCollapsed: Boolean(isCollapsed(system, position)),
    hasLabels: data.metrics.some(({ isLabelling }, m) => isLabelling && !Number.isNaN(values[m](system, position))),
    figures: data.metrics.map((metric, m) => ({ ...metric, value: values[m](system, position) })),
    outputs: texts.map((text, n) => {
      const at = next++, [label, ...scores] = range(rows).map((row) => numbers[row * rowLength + at]);
      const [direction, tokens] = colours?.[system][n] ?? [];
      return { text, label, scores, direction, tokens, references: contexts[context].references };
    }),
  }));
  return { id, sets };
}

/** Keep the positions at which these systems' texts match the pattern. Give up once `isWanted()` is false. */
async function matching(positions, pattern, systems, isWanted) {
  const found = [], has = (text) => text !== null && pattern.test(text);
  let block = -1, examples;
  for (const position of positions) {
    if (Math.floor(position / data.blockSize) !== block) {
      if (!isWanted()) break;
      block = Math.floor(position / data.blockSize);
      for (let ahead = block; ahead < Math.min(block + 8, data.blocks.length); ahead++) blockTexts(ahead);
      examples = await blockTexts(block);
    }
    const [id, contexts, sets] = examples[position % data.blockSize];
    const inContext = contexts.map(([source, references, told]) => has(source) || has(told) || references.some(has));
    if (has(id) || systems.some((system) => inContext[sets[system][0]] || sets[system][1].some(has))) found.push(position);
  }
  return found;
}
