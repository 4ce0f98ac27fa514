// The page's state, and what each control does to it. File names only ever go into `textContent`.

import { post, save } from "./api.js";
import { colourOf, drawOutlines, loadImage, objectAt, readLabels } from "./outlines.js";

const COUNTS = ["0", "1", "2", "3", "4+"];
const VERDICTS = ["Nothing stands out here", "One thing stands out", "Two things stand out", "Three things stand out", "Four or more things stand out"];
const RATIOS = "1:1,4:5,9:16,16:9,3:1";

const $ = (id) => document.getElementById(id);
const percent = (share) => `${Math.round(100 * share)}%`;

let current; // the photo on show: { file, button, selected, cutouts, steering, and then found or error }
let queue = Promise.resolve();

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function say(text, isError = false) {
  $("status").textContent = text;
  $("status").className = isError ? "error" : "";
}

const complain = (photo) => (error) => say(`${photo.file.name}: ${error.message}`, true);

function add(files) {
  const photos = [...files].map((file) => {
    const photo = { file, selected: 0, cutouts: new Map(), steering: {} };
    photo.button = element("button", { ariaLabel: file.name, title: file.name, onclick: () => show(photo) }, "…");
    $("strip").append(photo.button);
    queue = queue.then(() => look(photo));
    return photo;
  });
  if (photos.length) show(photos[0]);
}

async function look(photo) {
  try {
    photo.found = await (await post("detect", photo.file, { save: "preview,labels,gaze", ...photo.steering })).json();
    const thumbnail = element("img", { src: photo.found.files.preview, alt: "" });
    photo.button.replaceChildren(thumbnail, element("b", {}, COUNTS[photo.found.count]));
  } catch (error) {
    photo.error = error;
    photo.button.replaceChildren("!");
  }
  if (photo === current) show(photo);
}

async function show(photo) {
  current = photo;
  $("welcome").hidden = true;
  for (const button of $("strip").children) button.ariaPressed = button === photo.button;
  const { found, error, file } = photo;
  if (!found) {
    $("result").hidden = true;
    return error ? complain(photo)(error) : say(`Looking at ${file.name}…`);
  }
  photo.labels ??= readLabels(await loadImage(found.files.labels));
  if (photo !== current) return;
  say("");
  $("name").textContent = $("photo").alt = file.name;
  $("verdict").textContent = photo.steering.count ? `The most prominent ${COUNTS[found.count]}` : VERDICTS[found.count];
  $("stage").style.setProperty("--ratio", found.width / found.height);
  $("odds").replaceChildren(...found.count_probs.map((share, count) => {
    const bar = element("i");
    bar.style.setProperty("--share", percent(share));
    const className = count === found.count ? "chosen" : "";
    const label = count ? element("button", { onclick: () => steer(photo, count), ariaPressed: count === photo.steering.count, ariaLabel: `Take ${COUNTS[count]}` }) : element("span");
    label.append(COUNTS[count]);
    return element("li", { className }, label, bar, element("span", {}, percent(share)));
  }));
  $("objects").replaceChildren(...found.objects.map((_, index) => {
    const button = element("button", { onclick: () => select(index + 1) }, `Object ${index + 1}`);
    button.style.setProperty("--colour", `rgb(${colourOf(index + 1)})`);
    return button;
  }));
  $("download").hidden = !found.count;
  $("crops").replaceChildren();
  $("result").hidden = false;
  showView();
  showCrops(photo).catch(complain(photo));
}

/** Look again for that many things or, when it is pressed already, for as many as the model counts. */
function steer(photo, count) {
  queue = queue.then(() => {
    const steering = count === photo.steering.count ? {} : { count };
    Object.assign(photo, { steering, selected: 0, cutouts: new Map(), found: null, labels: null });
    if (photo === current) show(photo);
    return look(photo);
  });
}

function select(number) {
  current.selected = number === current.selected ? 0 : number;
  showView();
}

/** The cut-out of what is selected, asked for once. */
function cutout({ file, selected, cutouts, steering }) {
  if (!cutouts.has(selected)) {
    const request = post("cut", file, selected ? { object: selected, ...steering } : steering).then((response) => response.blob());
    request.catch(() => cutouts.delete(selected));
    cutouts.set(selected, request);
  }
  return cutouts.get(selected);
}

function showView() {
  const photo = current;
  const { found, selected } = photo;
  const view = $("views").querySelector(":checked").value;
  $("stage").className = view === "cutout" && !found.count ? "objects" : view;
  $("photo").src = view === "gaze" ? found.files.gaze : found.files.preview;
  $("download").textContent = selected ? `Download object ${selected}` : "Download the cut-out";
  [...$("objects").children].forEach((button, index) => (button.ariaPressed = index + 1 === selected));
  URL.revokeObjectURL($("after").src);
  $("after").removeAttribute("src");
  if ($("stage").className === "objects") drawOutlines($("outlines"), photo.labels, selected);
  if ($("stage").className !== "cutout") return;
  cutout(photo).then((blob) => {
    if (photo === current && selected === photo.selected) $("after").src = URL.createObjectURL(blob);
  }, complain(photo));
}

async function showCrops(photo) {
  const { file, found, steering } = photo;
  const zoom = $("zoom").checked;
  const { crops } = await (await post("crop", file, { size: RATIOS, zoom, json: true, ...steering })).json();
  const preview = await loadImage(found.files.preview);
  if (found !== current.found || zoom !== $("zoom").checked) return;
  $("crops").replaceChildren(...crops.map(({ size, box }) => {
    const [x0, y0, x1, y1] = box.map((edge) => (edge * preview.width) / found.width);
    const [across, down] = size.split(":");
    const canvas = element("canvas", { width: (272 * across) / down, height: 272, role: "img", ariaLabel: `The ${size} crop` });
    canvas.getContext("2d").drawImage(preview, x0, y0, x1 - x0, y1 - y0, 0, 0, canvas.width, canvas.height);
    const onclick = () => post("crop", file, { size, zoom, ...steering })
      .then((response) => response.blob())
      .then((blob) => save(blob, file, `${across}-${down}`), complain(photo));
    return element("figure", {}, canvas, element("button", { onclick, ariaLabel: `Download ${size}` }, `${size} ↓`));
  }));
}

$("add").onclick = $("zone").onclick = () => $("picker").click();
$("picker").onchange = ({ target }) => {
  add(target.files);
  target.value = "";
};
document.onpaste = (event) => add(event.clipboardData.files);
document.ondragover = (event) => {
  event.preventDefault();
  document.body.className = "dragging";
};
document.ondragleave = () => (document.body.className = "");
document.ondrop = (event) => {
  event.preventDefault();
  document.body.className = "";
  add(event.dataTransfer.files);
};
for (const image of $("examples").querySelectorAll("img")) {
  image.parentElement.onclick = async () => {
    add([new File([await (await fetch(image.src)).blob()], image.src.split("/").pop())]);
    scrollTo(0, 0);
  };
}
$("views").onchange = showView;
$("zoom").onchange = () => showCrops(current).catch(complain(current));
$("outlines").onclick = (event) => select(objectAt(event, current.labels));
$("split").oninput = ({ target }) => $("stage").style.setProperty("--split", `${target.value}%`);
$("download").onclick = () => {
  const { file, selected } = current;
  cutout(current).then((blob) => save(blob, file, selected ? `object-${selected}` : "cutout"), complain(current));
};
