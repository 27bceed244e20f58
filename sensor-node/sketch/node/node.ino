// An Emberwatch node for the Uno and the Nano: a TMP36 on A0 and an amplified CO cell on A1.
// It adds to certified alarms and never replaces them.

#include <avr/wdt.h>

// A demonstration of `emberwatch evolve --c-header`. It only drives the LED; the gateway runs its own detection.
#include "formula.h"

const char NODE_ID[] = "sketch-1";
const unsigned long SAMPLE_INTERVAL_MS = 1000;

// Set this to the measured voltage of the 5 V pin. USB may deviate by 5%, an error of 3.6 °C in a warm room.
const float SUPPLY_MV = 5000;
const float TMP36_ZERO_MV = 500;
const float TMP36_MV_PER_C = 10;
// From the data sheet of your cell's amplifier.
const float CO_ZERO_MV = 500;
const float CO_MV_PER_PPM = 10;
// With 100 kΩ from each input to ground, a disconnected sensor reads less than this.
const float MIN_CONNECTED_MV = 50;

const float LED_RISK_THRESHOLD = 0.5;

// Returns NaN for a disconnected sensor. It prints as `nan`, which the gateway treats as a sensor error.
float readMillivolts(uint8_t pin) {
  const uint8_t SAMPLE_COUNT = 16;
  analogRead(pin);  // Discarded, because the ADC's capacitor still holds charge from the previous pin.
  unsigned int sum = 0;
  for (uint8_t index = 0; index < SAMPLE_COUNT; index++) {
    sum += analogRead(pin);
  }
  const float millivolts = sum * SUPPLY_MV / 1024 / SAMPLE_COUNT;
  return millivolts < MIN_CONNECTED_MV ? NAN : millivolts;
}

void printReadings(float temperatureC, float coPpm) {
  Serial.print(F("id:"));
  Serial.print(NODE_ID);
  Serial.print(F(",temperature_c:"));
  Serial.print(temperatureC, 1);
  Serial.print(F(",co_ppm:"));
  Serial.println(coPpm, 1);
}

// The LED is on at or above LED_RISK_THRESHOLD, and blinks while a sensor has failed.
void showRisk(float temperatureC, float coPpm) {
  float inputs[EMBERWATCH_INPUTS];
  inputs[EMBERWATCH_IN_TEMPERATURE_C] = temperatureC;
  inputs[EMBERWATCH_IN_CO_PPM] = coPpm;
  const float risk = emberwatch_risk(inputs);
  const bool hasFailed = isnan(temperatureC) || isnan(coPpm) || isnan(risk);
  digitalWrite(LED_BUILTIN, hasFailed ? !digitalRead(LED_BUILTIN) : risk >= LED_RISK_THRESHOLD);
}

void setup() {
  // After a watchdog reset, the watchdog stays enabled with a 15 ms timeout until its flag in MCUSR is cleared.
  MCUSR = 0;
  wdt_disable();
  wdt_enable(WDTO_4S);
  pinMode(LED_BUILTIN, OUTPUT);
  Serial.begin(115200);
}

void loop() {
  static unsigned long lastSampleMs = 0;
  if (millis() - lastSampleMs < SAMPLE_INTERVAL_MS) {
    return;
  }
  lastSampleMs += SAMPLE_INTERVAL_MS;

  const float temperatureC = (readMillivolts(A0) - TMP36_ZERO_MV) / TMP36_MV_PER_C;
  const float coPpm = (readMillivolts(A1) - CO_ZERO_MV) / CO_MV_PER_PPM;
  printReadings(temperatureC, coPpm);
  showRisk(temperatureC, coPpm);
  // This is the only place that feeds the watchdog, so the board resets whenever the readings stop.
  wdt_reset();
}
