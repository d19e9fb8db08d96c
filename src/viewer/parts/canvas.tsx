import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';

import { must } from '../../domain/collections.js';
import { useCell } from '../state/cell.js';
import { theme } from '../state/theme.js';

export interface Sheet {
  pen: CanvasRenderingContext2D;
  width: number;
  height: number;
  /** The value of a colour of the style sheet, such as `failed`. */
  colour: (name: string) => string;
}

/** What is at a point of a drawing. */
export interface Spot {
  text: string;
  open?: () => void;
}

interface Props {
  label: string;
  /** It is drawn again whenever this is another function. */
  draw: (sheet: Sheet) => void;
  spotAt: (x: number, y: number, width: number) => Spot | undefined;
}

/** A drawing that fills its parent. All that it shows is also in a list, for the keyboard. */
export function Canvas({ label, draw, spotAt }: Props): VNode {
  const canvas = useRef<HTMLCanvasElement>(null);
  const [[width, height], setSize] = useState([0, 0]);
  const [hover, setHover] = useState<Spot & { x: number; y: number }>();

  useLayoutEffect(() => {
    const element = must(canvas.current);
    const observer = new ResizeObserver(() => setSize([element.clientWidth, element.clientHeight]));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(() => {
    const element = must(canvas.current);
    if (!width || !height) return;
    element.width = width * devicePixelRatio;
    element.height = height * devicePixelRatio;
    const [pen, style] = [must(element.getContext('2d')), getComputedStyle(element)];
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = `11px ${style.fontFamily}`;
    draw({ pen, width, height, colour: (name) => style.getPropertyValue(`--${name}`) });
  }, [draw, width, height, useCell(theme)]);

  const spotOf = (event: MouseEvent): Spot | undefined =>
    spotAt(event.offsetX, event.offsetY, must(canvas.current).clientWidth);
  return (
    <>
      <canvas
        ref={canvas}
        role="img"
        aria-label={label}
        class={hover?.open && 'pointing'}
        onClick={(event) => spotOf(event)?.open?.()}
        onMouseLeave={() => setHover(undefined)}
        onMouseMove={(event) => {
          const spot = spotOf(event);
          setHover(spot && { ...spot, x: event.clientX, y: event.clientY });
        }}
      />
      {hover && (
        <div
          role="tooltip"
          style={{
            top: `${hover.y + 16}px`,
            left: `${hover.x}px`,
            translate: `${(-100 * hover.x) / innerWidth}%`,
          }}
        >
          {hover.text}
        </div>
      )}
    </>
  );
}
