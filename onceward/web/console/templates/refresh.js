// While work runs, the page is fetched again and its main part replaced, unless someone is using a control in it.
setInterval(async () => {
  const main = document.querySelector("main");
  if (!main.hasAttribute("data-live") || document.hidden || main.querySelector(":focus, details[open]")) return;
  const reply = await fetch(location.href, { redirect: "manual" }).catch(() => null);
  if (!reply?.ok) return;
  const fresh = new DOMParser().parseFromString(await reply.text(), "text/html").querySelector("main");
  if (fresh.outerHTML !== main.outerHTML) main.replaceWith(fresh);
}, 2000);
