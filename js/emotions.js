/** Maps each emotion to its CSS colour, in clockwise order on the emotion wheel. */
export const EMOTION_COLOURS = {
  amusement: "#f08fc0",
  awe: "#a395f0",
  contentment: "#9bd08a",
  excitement: "#f7b245",
  anger: "#ee7060",
  disgust: "#b4b54c",
  fear: "#62b5ac",
  sadness: "#86a8d4",
};

export const EMOTIONS = Object.keys(EMOTION_COLOURS);
