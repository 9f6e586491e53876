// The browser draws the image itself, so the server needs no Chrome.
export default function ({ parentElement, data }) {
  for (const button of parentElement.querySelectorAll("button")) {
    button.onclick = () => {
      const chart = document.querySelector(`.st-key-${data}:not([data-retained]) .js-plotly-plot`);
      const format = button.textContent.toLowerCase();
      const size = { width: 1280, height: chart.clientHeight, scale: format === "png" ? 2 : 1 };
      // An image cannot use the page's web font, and its legend would be laid out for the wrong one.
      const layout = JSON.parse(JSON.stringify(chart.layout), (key, value) => (key === "family" ? "Arial" : value));
      window.Plotly.downloadImage({ data: chart.data, layout }, { format, filename: data, ...size });
    };
  }
}
