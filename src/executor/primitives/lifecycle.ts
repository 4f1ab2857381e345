import { NO_VALUES, unpackValues } from "../../lua/index.ts";
import { textToByteString } from "../../lua/syntax/byte-text.ts";
import { exportValue, importValue, type Primitives, step, waitFor } from "./primitive.ts";

export const lifecycle: Primitives<"start" | "checkpoint"> = {
  functions: {
    id: () => textToByteString(step().packet.id),
    checkpoint: (state) =>
      waitFor({ kind: "checkpoint", value: state === undefined ? null : exportValue(state, "state") }),
  },
  resumers: {
    start: {
      resume: ({ args, parcel }) => (parcel ? unpackValues(parcel) : args === null ? NO_VALUES : [importValue(args)]),
    },
    checkpoint: { resume: () => NO_VALUES },
  },
};
