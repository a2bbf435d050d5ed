// In a page that is one file, answers requests for the files that it was made from.

/**
 * @param {Record<string, string>} files `data:` URLs by their path from the page's folder
 * @param {string} base what the page's scripts take its address to be
 */
// biome-ignore lint/correctness/noUnusedVariables: the builder appends the call
function embed(files, base) {
  /** @param {string} url */
  function find(url) {
    if (url.startsWith("data:")) return url;
    const { href } = Object.assign(new URL(url, base), { search: "", hash: "" });
    return Object.entries(files).find(([path]) => new URL(path, base).href === href)?.[1];
  }

  // The policy of a chat host allows no `fetch` at all, not even of a `data:` URL.
  const fetchElsewhere = window.fetch;
  window.fetch = async (resource, options) => {
    const found = find(resource instanceof Request ? resource.url : String(resource));
    const [, type, base64] = found?.match(/^data:([^,]*);base64,([^#]*)/) ?? [];
    if (type === undefined || base64 === undefined) return fetchElsewhere(resource, options);
    const bytes = Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0));
    return new Response(bytes, { headers: { "content-type": type } });
  };

  // An image whose path is computed is only seen once it has failed to load.
  addEventListener(
    "error",
    (event) => {
      const image = event.target;
      const found = image instanceof HTMLImageElement && find(image.getAttribute("src") ?? "");
      if (!found || found === image.src) return;
      event.stopImmediatePropagation();
      image.src = found;
    },
    true,
  );
}
