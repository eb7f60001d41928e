const form = document.querySelector("#browse");
if (form) {
  const list = document.querySelector("#browsed");
  const cards = [...list.children];
  const step = 6;
  let limit = step;

  const show = () => {
    const words = form.words.value.toLowerCase();
    const order = Number(form.order.value);
    const matching = cards
      .filter((card) => ["", card.dataset.run].includes(form.run.value))
      .filter((card) => card.textContent.toLowerCase().includes(words))
      .sort((a, b) => order * (a.dataset.bias - b.dataset.bias));
    list.replaceChildren(...matching.slice(0, limit));
    form.count.value = `${Math.min(limit, matching.length)} of ${matching.length}`;
    document.querySelector("#more").hidden = limit >= matching.length;
  };

  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => { limit = step; show(); });
  document.querySelector("#more").addEventListener("click", () => { limit += 2 * step; show(); });
  show();
}
