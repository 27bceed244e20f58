// Plays the sound that the banner's `data-sound` requests, if the user has enabled sound.

const BEEP_FREQUENCY_HZ = 880;
const REPEAT_INTERVAL_MS = 4000;
const POLL_INTERVAL_MS = 250;

const soundButton = document.querySelector("#sound");
let isEnabled = localStorage.getItem("sound") === "on";
let nextBeepAt = 0;
/** @type {AudioContext | undefined} */
let audioContext;

/** Browsers block audio until the user interacts with the page, so the button distinguishes enabled from running. */
function updateSoundButton() {
  const isRunning = isEnabled && audioContext?.state === "running";
  const idleLabel = isEnabled ? "Tap for sound" : "Sound off";
  soundButton?.setAttribute("aria-pressed", String(isRunning));
  soundButton?.querySelector("span")?.replaceChildren(isRunning ? "Sound on" : idleLabel);
}

function resumeAudio() {
  if (isEnabled) {
    audioContext ??= new AudioContext();
    audioContext.onstatechange = updateSoundButton;
    audioContext.resume();
  }
  updateSoundButton();
}

/**
 * @param {number[]} offsetsS The start of each beep, in seconds from now.
 * @param {number} durationS
 */
function playBeeps(offsetsS, durationS) {
  if (!isEnabled || audioContext?.state !== "running") return;
  for (const offsetS of offsetsS) {
    const oscillator = new OscillatorNode(audioContext, { type: "triangle", frequency: BEEP_FREQUENCY_HZ });
    oscillator.connect(audioContext.destination);
    oscillator.start(audioContext.currentTime + offsetS);
    oscillator.stop(audioContext.currentTime + offsetS + durationS);
  }
}

function toggleSound() {
  isEnabled = soundButton?.getAttribute("aria-pressed") !== "true";
  localStorage.setItem("sound", isEnabled ? "on" : "off");
  resumeAudio();
  audioContext?.resume().then(() => playBeeps([0], 0.1));
}

function playBannerSound() {
  const sound = document.querySelector("#banner")?.getAttribute("data-sound");
  if (!sound || performance.now() < nextBeepAt) return;
  nextBeepAt = performance.now() + REPEAT_INTERVAL_MS;
  playBeeps(sound === "critical" ? [0, 1, 2] : [0], sound === "fault" ? 0.1 : 0.5);
}

if (soundButton) {
  soundButton.addEventListener("click", toggleSound);
  document.addEventListener("click", resumeAudio);
  resumeAudio();
  setInterval(playBannerSound, POLL_INTERVAL_MS);
}
