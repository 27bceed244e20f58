// Updates the DOM in place from HTML that the gateway rendered.

/** @param {string} html Trusted HTML from the gateway, which has escaped all user text. */
export function parseHtml(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

/**
 * Makes the children of `target` equal to those of `source`. Nodes are reused, by id or else by position, so that they
 * keep their focus, input value and `open` state.
 * @param {Element} target
 * @param {ParentNode} source
 */
export function patchChildren(target, source) {
  const childrenById = new Map([...target.children].map((child) => [child.id, child]));
  let cursor = target.firstChild;
  for (const sourceNode of [...source.childNodes]) {
    const id = sourceNode instanceof Element ? sourceNode.id : "";
    const isCursorReusable = cursor?.nodeName === sourceNode.nodeName && !(cursor instanceof Element && cursor.id);
    const nodeAtPosition = isCursorReusable ? cursor : undefined;
    const reusedNode = id ? childrenById.get(id) : nodeAtPosition;
    if (reusedNode === cursor) cursor = cursor?.nextSibling ?? null;
    else target.insertBefore(reusedNode ?? sourceNode, cursor);
    if (reusedNode instanceof Element && sourceNode instanceof Element) patchElement(reusedNode, sourceNode);
    else if (reusedNode && reusedNode.nodeValue !== sourceNode.nodeValue) reusedNode.nodeValue = sourceNode.nodeValue;
  }
  while (cursor) {
    const obsoleteNode = cursor;
    cursor = cursor.nextSibling;
    obsoleteNode.remove();
  }
}

/**
 * @param {Element} target
 * @param {Element} source
 */
function patchElement(target, source) {
  if (target.isEqualNode(source)) return;
  for (const name of target.getAttributeNames()) {
    if (!source.hasAttribute(name) && name !== "open") target.removeAttribute(name);
  }
  for (const { name, value } of source.attributes) {
    if (target.getAttribute(name) !== value) target.setAttribute(name, value);
  }
  patchChildren(target, source);
}
