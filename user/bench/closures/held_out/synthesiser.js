const saw = (pitch) => (t) => 2 * (t * pitch - Math.floor(t * pitch)) - 1;
const shape = (signal, f) => (t) => f(signal(t));
const triangle = (pitch) => shape(saw(pitch), (x) => 2 * Math.abs(x) - 1);
const square = (pitch) => shape(saw(pitch), (x) => (x < 0 ? -1 : 1));
const gain = (signal, by) => shape(signal, (x) => x * by);
const times = (a, b) => (t) => a(t) * b(t);
const delay = (signal, by) => (t) => (t < by ? 0 : signal(t - by));
const vibrato = (signal, wobble) => (t) => signal(t + wobble(t));
const envelope = (attack, length) => (t) => (t < attack ? t / attack : (length - t) / (length - attack));

function mix(signals) {
  return (t) => {
    let sum = 0;
    for (const signal of signals) sum += signal(t);
    return sum;
  };
}

function melody(instrument, pitches, beat) {
  const notes = pitches.map((pitch) => times(instrument(pitch), envelope(0.02, beat)));
  return (t) => {
    const index = Math.floor(t / beat);
    return notes[index % notes.length](t - index * beat);
  };
}

function lowPass(signal, weight) {
  let level = 0;
  return (t) => {
    level += (signal(t) - level) * weight;
    return level;
  };
}

const organ = (pitch) => mix([triangle(pitch), gain(triangle(pitch * 2), 0.5), gain(square(pitch * 3), 0.1)]);
const violin = (pitch) => vibrato(saw(pitch), gain(triangle(6), 0.0004));
const lead = melody(violin, [440, 493.88, 523.25, 659.26, 587.33, 523.25, 392], 0.25);
const chords = melody(organ, [220, 174.61, 261.63, 196], 1);
const bass = lowPass(melody(square, [55, 82.41, 65.41], 0.5), 0.05);
const song = shape(mix([lead, gain(delay(lead, 0.375), 0.4), chords, bass]), (x) => x / (1 + Math.abs(x)));

let loudness = 0, crossings = 0, last = 0;
for (let i = 0; i < 800000; i++) {
  const sample = Math.floor(song(i / 44100) * 32767);
  loudness += Math.abs(sample);
  if (last < 0 && sample >= 0) crossings++;
  last = sample;
}
console.log(`${loudness} ${crossings}`);
